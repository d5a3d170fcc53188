// A node that starts again finds the runs of its earlier try.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flowState, graph } from 'flyball/flows';
import { agentThat, pause, say, spyTool, usesOnce } from './support/agents.mjs';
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

test('runs with one name and input are told apart by their instructions, context or nodes', async () => {
  const echo = agentThat('Echo', ({ systemInstructions }) => say(systemInstructions));
  const [french, german] = ['French', 'German'].map(
    (instructions) => (step) => step.run(echo.clone({ instructions }), 'Go'),
  );
  assert.deepEqual(await swapped(french, german), ['French', 'German']);

  const greeter = echo.clone({ instructions: ({ context }) => context.user.name });
  const [ann, bob] = ['Ann', 'Bob'].map((name) => (step) => step.run(greeter, 'Go', { context: { user: { name } } }));
  assert.deepEqual(await swapped(ann, bob), ['Ann', 'Bob']);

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
