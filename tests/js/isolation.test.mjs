// No run harms another: not through its async context, a trap or its memory.
import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentOn, spyTool } from './support/agents.mjs';
import { call, calls, say, scriptedChat, servedChat } from './support/chat.mjs';
import { inOwnProcess, testBothWays } from './support/runs.mjs';

testBothWays('30 concurrent runs each see their own AsyncLocalStorage in every callback', async (exitOf, t) => {
  const storage = new AsyncLocalStorage();
  const seen = [];
  const note = ({ context }) => String(seen.push([storage.getStore(), context.id]));
  const work = spyTool('work', (_args, context) => note(context) && sleep(context.context.id % 5));
  const server = await servedChat(t, (turn) => calls([1, 2].map((part) => ['work', { turn, part }])));
  const agent = agentOn(server, [work], { instructions: note });
  const errorHandlers = { maxTurns: ({ context }) => note(context) };
  const start = (_, id) => storage.run(id, () => exitOf(agent, 'Go', { context: { id }, maxTurns: 2, errorHandlers }));
  await Promise.all(Array.from({ length: 30 }, start));
  assert.equal(seen.length, 30 * 7);
  for (const [store, id] of seen) assert.equal(store, id);
});

test('a trap fails only the runs on its instance, with their effects reported', async () => {
  const failure = { name: 'SystemError', cause: 'RuntimeError', reason: 'error', effects: ['read ok', 'pay unknown'] };
  assert.deepEqual(await inOwnProcess('instance-process.mjs', 'trap'), {
    failures: [failure, failure],
    toolWasAborted: true,
    elsewhere: 'Paid',
    next: 'Hello',
    resumed: ['Paid', 1],
  });
});

test('after a trap, a session has the calls that were made, once, and observers hear the steps end', async () => {
  const saved = ['user', 'read completed', 'read completed', 'pay completed', 'pay incomplete'];
  assert.deepEqual(await inOwnProcess('instance-process.mjs', 'trapWithSession'), {
    failures: ['SystemError error', 'SystemError error'],
    saved: [saved, saved],
    ends: ['tool unknown', 'run error'],
    resumed: [...saved, 'assistant'],
    paid: 1,
  });
});

test('after a trap, only its own session is written to, once, and one that hangs does not hold up an abort', async () => {
  assert.deepEqual(await inOwnProcess('instance-process.mjs', 'trapAroundSaving'), {
    writes: ['in flight', 'own'],
    names: ['SystemError', 'SystemError'],
  });
});

test('after a trap, a write that was under way is waited for, and the error says if it failed', async () => {
  assert.deepEqual(await inOwnProcess('instance-process.mjs', 'trapInWrite'), { lands: [false, 6], fails: [true, 0] });
});

test('after a trap, an answer that was with its guardrails does not reach the session', async () => {
  assert.deepEqual(await inOwnProcess('instance-process.mjs', 'trapInGuardrail'), [
    'SystemError',
    ['user', 'pay', 'pay'],
  ]);
});

test('the memory of a huge run is given back, though its result is kept', async () => {
  const { swollen, after, output } = await inOwnProcess('instance-process.mjs', 'swelling');
  assert.ok(swollen > 32 << 20);
  assert.deepEqual([after.length, after[0], output], [2, 0, 'Hello']);
  assert.ok(after[1] < 4 << 20);
});

test('2,000 runs with mixed exits leave the wasm memory flat', async () => {
  const { growth, instances } = await inOwnProcess('instance-process.mjs', 'churn');
  assert.equal(instances, 1);
  assert.ok(growth <= 64 << 10, `It grew by ${growth} bytes.`);
});

testBothWays("a tool that freezes its context's usage fails only its own run", async (exitOf) => {
  const wait = spyTool('wait', () => spoiled.then(() => 'waited'));
  const freeze = spyTool('freeze', (_, context) => wait.started.then(() => void Object.freeze(context.usage)));
  const spoiled = exitOf(agentOn(scriptedChat([call('freeze'), call('freeze', { again: true })]), [freeze]), 'Go');
  const other = await exitOf(agentOn(scriptedChat([call('wait'), say('Fine')]), [wait]), 'Go');
  const { error, report } = await spoiled;
  assert.deepEqual([other.result?.finalOutput, error.name, report.effects[0].status], ['Fine', 'TypeError', 'ok']);
});

test('a trap as one run starts does not reach a run that was asked for beside it', async () => {
  assert.deepEqual(await inOwnProcess('instance-process.mjs', 'trapAtStart'), ['SystemError', 'Hello']);
});
