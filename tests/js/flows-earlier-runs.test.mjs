// A node that starts again finds the runs of its earlier try.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { graph } from 'flyball/flows';
import { agentThat, call, callsOf, never, pause, runaway, say, spyTool, textsOf, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';
import { approved, oneNode } from './support/flows.mjs';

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
  const echo = agentThat('Echo', ({ systemInstructions }) => pause(200).then(() => say(systemInstructions)));
  const [french, german] = ['French', 'German'].map(
    (instructions) => (step) => step.run(echo.clone({ instructions }), 'Go'),
  );
  assert.deepEqual(await swapped(french, german), ['French', 'German']);

  const [left, right] = ['left', 'right'].map((name) => {
    const below = graph({ start: name, nodes: { [name]: () => pause(200).then(() => ({ name })) } });
    return ({ details }) => below.run({}, { details });
  });
  assert.deepEqual(await swapped(left, right), [{ name: 'left' }, { name: 'right' }]);
});

test('a run is picked up though its instructions and context have changed', async () => {
  const pay = spyTool('pay', () => 'paid', { needsApproval: true });
  const flowAt = (now) =>
    oneNode(async (_state, step) => {
      const agent = usesOnce('Billing', pay).clone({ instructions: `Version ${now}` });
      return { said: (await step.run(agent, 'Pay', { context: { now } })).finalOutput };
    });
  const { finalOutput } = await flowAt(2).run(await approved(await flowAt(1).run({})));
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

/** Hands out tickets, of which the second needs an approval. */
const ticketTool = () =>
  spyTool('take', (_, { context }) => `ticket ${++context.taken}`, {
    needsApproval: ({ context }) => context.taken > 0,
  });

test('runs that go in turn keep their order, though the first changed what the second was given', async () => {
  const clerk = usesOnce('Clerk', ticketTool());
  const next = async ({ run, context }) =>
    (await run(clerk.clone({ instructions: `${context.taken} are taken.` }), 'Next', { context })).finalOutput;
  const flow = oneNode(async (_state, step) => ({ tickets: [await next(step), await next(step)] }));
  const { finalOutput } = await flow.run(await approved(await flow.run({}, { context: { taken: 0 } })));
  assert.deepEqual(finalOutput.tickets, ['ticket 1', 'ticket 2']);
});

test("runs that change the flow's context side by side keep their order", async () => {
  const [stop, context] = [new AbortController(), { taken: 0 }];
  const take = spyTool('take', () => `ticket ${++context.taken}`);
  const respond = ({ input }) => {
    if (input.length === 1) return call('take');
    if (stop.signal.aborted) return say(textsOf(input).at(-1));
    if (context.taken === 2) stop.abort();
    return never();
  };
  const clerk = agentThat('Clerk', respond, { tools: [take] });
  const flow = oneNode(async (_state, step) => {
    const first = step.run(clerk, 'Next', { context });
    while (!context.taken) await pause(1);
    const results = await Promise.all([first, step.run(clerk, 'Next', { context })]);
    return { tickets: results.map(({ finalOutput }) => finalOutput) };
  });
  const { state } = await failureOf(flow.run({}, { context, signal: stop.signal }));
  assert.deepEqual((await flow.run(state, { context })).finalOutput.tickets, ['ticket 1', 'ticket 2']);
});

test('a fallback that paused goes on, though the flow before it fails again on the same input', async () => {
  const pay = spyTool('pay', () => 'paid', { needsApproval: true });
  const down = agentThat('Primary', () => Promise.reject(new Error('down')));
  const [primary, backup] = [down, usesOnce('Backup', pay)].map((agent) =>
    oneNode(async (_state, step) => ({ said: (await step.run(agent, 'Pay')).finalOutput })),
  );
  const flow = oneNode(async (_state, { details }) => {
    return (await primary.run({}, { details }).catch(() => backup.run({}, { details }))).finalOutput;
  });
  const { finalOutput } = await flow.run(await approved(await flow.run({})));
  assert.deepEqual([finalOutput.said, pay.seen.length], ['paid', 1]);
});

test('a run that started after an edit does not take the place of one from before it', async () => {
  const charged = [];
  const work = (_, { context }) => pause(context.name === 'Bob' ? 30 : 0).then(() => charged.push(context.name));
  const billing = usesOnce('Billing', spyTool('charge', work, { needsApproval: true }));
  const flowOf = (instructions) =>
    oneNode(async (_state, step) => {
      const names = ['Ann', 'Bob', 'Cy'];
      const worker = async () => {
        while (names.length)
          await step.run(billing.clone({ instructions }), 'Go', { context: { name: names.shift() } });
      };
      await Promise.all([worker(), worker()]);
    });
  let result = await flowOf('Bill.').run({});
  while (result.interruptions.length) result = await flowOf('Bill politely.').run(await approved(result));
  assert.deepEqual(charged, ['Ann', 'Bob', 'Cy']);
});

test("a limit on calls lets a node's other runs finish theirs", async () => {
  const pay = spyTool('pay', () => pause(20));
  const payer = usesOnce('Payer', pay);
  const flow = oneNode(async (_state, step) => void (await Promise.all([...'abc'].map((to) => step.run(payer, to)))));
  const { state, report } = await failureOf(flow.run({}, { limits: { toolCalls: 2 } }));
  assert.deepEqual(
    report.effects.map(({ status }) => status),
    ['ok', 'ok', 'not_run'],
  );
  await flow.run(state, { limits: { toolCalls: 3 } });
  assert.equal(pay.seen.length, 3);
});

test('at a limit a node starts no more runs, and hears of it only with its signal', async () => {
  const [payer, idle] = [
    usesOnce(
      'Payer',
      spyTool('pay', () => pause(50)),
    ),
    agentThat('Idle', () => say('Hm')),
  ];
  const heard = [];
  const flow = oneNode(async (_state, step) => {
    const start = (agent) => step.run(agent, 'Go').catch(() => heard.push(step.signal.aborted));
    await Promise.all([start(payer), start(runaway()), pause(20).then(() => start(idle))]);
  });
  const { limit, report } = await failureOf(flow.run({}, { limits: { toolCalls: 2 } }));
  await pause(0);
  assert.deepEqual([limit, report.effects[0].status, callsOf(idle)], ['toolCalls', 'ok', 0]);
  assert.ok(heard.length > 0 && heard.every(Boolean));
});

test('a run that only its node would end does not outlast a limit', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const clock = setInterval(() => t.mock.timers.tick(1000));
  t.after(() => clearInterval(clock));
  const watcher = usesOnce('Watcher', spyTool('watch', never));
  const flow = oneNode(
    async (_state, step) => void (await Promise.all([watcher, runaway()].map((it) => step.run(it, 'Go')))),
  );
  const { limit, report } = await failureOf(flow.run({}, { limits: { toolCalls: 3 } }));
  assert.deepEqual([limit, report.elapsedMs < 60_000], ['toolCalls', true]);
});

test("a node that ends while its flow is stopping still gets its signal and its run's error", async () => {
  const slow = usesOnce(
    'Slow',
    spyTool('work', () => pause(50)),
  );
  const asker = usesOnce('Asker', spyTool('ask', undefined, { needsApproval: true }));
  let heard;
  const flow = oneNode(async (_state, step) => {
    const asked = step.run(asker, 'Go').catch(() => (heard = step.signal.aborted));
    await Promise.race([asked, step.run(slow, 'Go'), pause(20)]);
  });
  const { interruptions } = await flow.run({});
  await pause(0);
  assert.deepEqual([interruptions.length, heard], [1, true]);
});

test("a nested flow's pause sets off no fallback", async () => {
  const pay = spyTool('pay');
  const gated = spyTool('pay', () => pay.seen.push('approved'), { needsApproval: true });
  const below = oneNode(async (_state, step) => void (await step.run(usesOnce('Primary', gated), 'Pay')));
  const slow = agentThat('Slow', () => pause(50).then(() => say('Done')));
  const flow = oneNode(async (_state, step) => {
    const paid = below.run({}, { details: step.details }).catch(() => step.run(usesOnce('Backup', pay), 'Pay'));
    await Promise.all([paid, step.run(slow, 'Go')]);
  });
  await flow.run(await approved(await flow.run({})));
  assert.deepEqual(pay.seen, ['approved']);
});

test("a limit ends a pause's wait for the node's other runs", async () => {
  const asker = usesOnce('Asker', spyTool('ask', undefined, { needsApproval: true }));
  const agents = [asker, agentThat('Watcher', never), runaway()];
  const flow = oneNode(async (_state, step) => void (await Promise.all(agents.map((it) => step.run(it, 'Go')))));
  const { limit, state } = await failureOf(flow.run({}, { limits: { totalTurns: 6 } }));
  assert.deepEqual([limit, state.getInterruptions().length], ['totalTurns', 1]);
});
