// A resumed run that is looking for its agents can be stopped, and no held-back call acts because of that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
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
