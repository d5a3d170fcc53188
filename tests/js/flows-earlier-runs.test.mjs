// A node that starts again finds the runs of its earlier try.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flowState, graph } from 'flyball/flows';
import { agentThat, call, pause, say, spyTool, usesOnce } from './support/agents.mjs';
import { refusal } from './support/failures.mjs';

const oneNode = (work) => graph({ start: 'work', nodes: { work } });

async function approved({ state }) {
  const restored = await flowState(state.toString());
  for (const item of restored.getInterruptions()) restored.approve(item);
  return restored;
}

/** Starts both, pauses for an approval, and on the resumption starts them in the other order. */
async function swapped(first, second) {
  const approver = usesOnce('Approver', spyTool('ask', undefined, { needsApproval: true }));
  let tries = 0;
  const flow = oneNode(async (_state, step) => {
    const late = tries++ ? first : second;
    const results = await Promise.all(
      [first, second].map((start) => pause(start === late ? 10 : 0).then(() => start(step))),
    );
    await step.run(approver, 'May I?');
    return { outputs: results.map(({ finalOutput }) => finalOutput) };
  });
  return (await flow.run(await approved(await flow.run({})))).finalOutput.outputs;
}

test('runs with one name and input are told apart by their instructions or nodes', async () => {
  const echo = agentThat('Echo', ({ systemInstructions }) => say(systemInstructions));
  const [french, german] = ['French', 'German'].map(
    (instructions) => (step) => step.run(echo.clone({ instructions }), 'Go'),
  );
  assert.deepEqual(await swapped(french, german), ['French', 'German']);

  const [left, right] = ['left', 'right'].map((name) => {
    const below = graph({ start: name, nodes: { [name]: () => ({ name }) } });
    return ({ details }) => below.run({}, { details });
  });
  assert.deepEqual(await swapped(left, right), [{ name: 'left' }, { name: 'right' }]);
});

test('a run is picked up though its instructions and context have changed, but not under another name', async () => {
  const pay = spyTool('pay', () => 'paid', { needsApproval: true });
  const flowOf = (name, now) =>
    oneNode(async (_state, step) => {
      const agent = usesOnce(name, pay).clone({ instructions: `Version ${now}` });
      return { said: (await step.run(agent, 'Pay', { context: { now } })).finalOutput };
    });
  const paused = await flowOf('Billing', 1).run({});
  await assert.rejects(flowOf('Billing v2', 2).run(await approved(paused)), refusal(/"Billing" .* another name/));
  const { finalOutput } = await flowOf('Billing', 2).run(await approved(paused));
  assert.deepEqual([finalOutput.said, pay.seen.length], ['paid', 1]);
});

test('runs that were paused side by side go on under their own contexts', async () => {
  const paid = [];
  const pay = spyTool('pay', (_, { context }, { toolCall }) => paid.push([context.user.name, toolCall.arguments]), {
    needsApproval: true,
  });
  const respond = ({ input, systemInstructions }) =>
    input.length > 1 ? say('Done') : call('pay', { to: systemInstructions });
  const payer = agentThat('Payer', respond, { tools: [pay], instructions: ({ context }) => context.user.name });
  const names = ['Ann', 'Bob'];
  const flow = oneNode(async (_state, step) => {
    await Promise.all(names.map((name) => step.run(payer, 'Pay', { context: { user: { name } } })));
  });
  const state = await approved(await flow.run({}));
  names.reverse();
  await flow.run(state);
  assert.deepEqual(paid.sort(), [
    ['Ann', '{"to":"Ann"}'],
    ['Bob', '{"to":"Bob"}'],
  ]);
});

test('runs that go in turn keep their order, though the first changed the context of the second', async () => {
  const take = spyTool('take', (_, { context }) => `ticket ${++context.taken}`, {
    needsApproval: ({ context }) => context.taken > 0,
  });
  const clerk = usesOnce('Clerk', take);
  const next = async ({ run, context }) => (await run(clerk, 'Next', { context })).finalOutput;
  const flow = oneNode(async (_state, step) => ({ tickets: [await next(step), await next(step)] }));
  const { finalOutput } = await flow.run(await approved(await flow.run({}, { context: { taken: 0 } })));
  assert.deepEqual(finalOutput.tickets, ['ticket 1', 'ticket 2']);
});

test('an agent that had not started is not taken for a paused one renamed', async () => {
  const [bill, ship] = [spyTool('bill', undefined, { needsApproval: true }), spyTool('ship')];
  const waits = [
    [0, 100],
    [20, 0],
  ];
  const flow = oneNode(async (_state, step) => {
    const after = (wait, at) =>
      pause(wait).then(() => step.signal.aborted || step.run(usesOnce(`Agent ${at}`, [bill, ship][at]), 'Order 7'));
    await Promise.all(waits.shift().map(after));
  });
  const state = await approved(await flow.run({}));
  const { report } = await flow.run(state);
  assert.deepEqual([report.reason, bill.seen.length, ship.seen.length], ['completed', 1, 1]);
});
