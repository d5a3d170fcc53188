// A resumed run that is looking for its agents can be stopped, and no held-back call acts because of that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { run } from 'flyball';
import { graph } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { call, effectTool, localWorld, plannedAgent } from './durable/refund-desk.mjs';

function flowOver(world, beforeClerk = () => {}) {
  const tools = [effectTool('wire', world, { needsApproval: true })];
  const ask = async (step, name) =>
    void (await step.run(plannedAgent(name, [[call('wire', name)]], world, tools), 'Go.'));
  const clerk = async (_state, step) => {
    await beforeClerk();
    await ask(step, 'clerk');
  };
  return graph({ start: ['other', 'clerk'], nodes: { other: (_state, step) => ask(step, 'other'), clerk } });
}

const STOPS = {
  'an abort': [() => ({ signal: AbortSignal.timeout(100) }), /aborted/],
  idleMs: [() => ({ limits: { idleMs: 100 } }), /idleMs/],
  durationMs: [() => ({ limits: { durationMs: 100 } }), /durationMs/],
};

for (const [name, [optionsOf, message]] of Object.entries(STOPS)) {
  test(`${name} ends the wait for a node that never reaches its agent, and the run can go on`, async () => {
    const [world, options] = [localWorld(), { store: memoryStore(), runId: 'r' }];
    const { state, interruptions } = await flowOver(world).run({}, options);
    for (const item of interruptions) state.approve(item);
    const before = await options.store.read('run:r');

    const stuck = flowOver(world, () => new Promise(() => {}));
    await assert.rejects(stuck.run(state, { ...options, ...optionsOf() }), message);
    assert.deepEqual(world.ledger, []);
    assert.equal((await options.store.read('run:r')).length, before.length + 1);

    await flowOver(world).run(state, { ...options, limits: { durationMs: 600_000, idleMs: 600_000 } });
    assert.deepEqual(world.ledger.map(({ effect }) => effect).sort(), ['wire clerk', 'wire other']);
  });
}

const wire = (world, options) => effectTool('wire', world, { needsApproval: true, ...options });

async function approved(pausing) {
  const { state, interruptions } = await pausing;
  for (const item of interruptions) state.approve(item);
  return state;
}

for (const limit of [{ timeoutMs: 200 }, { runOptions: { limits: { durationMs: 200 } } }]) {
  test(`${JSON.stringify(limit)} ends an agent tool that waits for its own agent`, { timeout: 20_000 }, async () => {
    const world = localWorld();
    const deskWith = (isEnabled) => {
      const clerk = plannedAgent('clerk', [[call('wire', 'A')]], world, [wire(world, { isEnabled })]);
      const plan = [[call('wire', 'B'), ['clerk', { input: 'Go.' }]]];
      const middle = plannedAgent('middle', plan, world, [wire(world), clerk.asTool({})]);
      return plannedAgent('desk', [[['middle', { input: 'Go.' }]]], world, [middle.asTool(limit)]);
    };
    const state = await approved(run(deskWith(true), 'Go.'));
    const hanging = deskWith(() => new Promise(() => {}));
    const { report } = await run(hanging, state).catch((error) => error);
    assert.deepEqual([report.effects[0].status === 'ok', world.ledger], [false, []]);
  });
}

test('an agent that failed does not wait for the fallback that follows it', { timeout: 20_000 }, async () => {
  const world = localWorld();
  const down = plannedAgent('down', [], { think: () => Promise.reject(new Error('503')) }, []);
  const clerk = plannedAgent('clerk', [[call('wire', 'A')]], world, [wire(world)]);
  const ask = async (_state, step) => void (await step.run(down, 'Go.').catch(() => step.run(clerk, 'Go.')));
  const flow = graph({ start: 'ask', nodes: { ask } });
  await flow.run(await approved(flow.run({})));
  assert.equal(world.ledger.length, 1);
});

test('a call that had begun keeps its lead when calls run one at a time', async () => {
  const leaving = new AbortController();
  const world = localWorld(() => !leaving.signal.aborted && new Promise(() => leaving.abort()));
  const deskWith = (tools) => {
    const execute = async (_args, _context, details) =>
      (await run(plannedAgent('clerk', [[call('wire', 'A')]], world, tools), 'Go.', { details })).finalOutput;
    const ask = effectTool('ask', world, { idempotent: true, execute });
    return plannedAgent('desk', [[call('wire', 'B'), call('ask', 'A')]], world, [wire(world), ask]);
  };
  const options = { store: memoryStore(), runId: 'r', toolExecution: { maxFunctionToolConcurrency: 1 } };
  const cut = await run(deskWith([effectTool('wire', world)]), 'Go.', { ...options, signal: leaving.signal }).catch(
    (error) => error,
  );
  cut.state.approve(cut.state.getInterruptions()[0]);
  const journal = await options.store.read('run:r');
  await assert.rejects(run(deskWith([]), cut.state, options), /agent "clerk" lacks/);
  assert.deepEqual([world.ledger.length, await options.store.read('run:r')], [1, journal]);
});
