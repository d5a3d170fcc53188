// A file of its own, since only a process's first runs wait for the wasm.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MemorySession, run } from 'flyball';
import { agentThat, say, textsOf } from './support/agents.mjs';

test('runs that are started from one reused options object and input list each keep their own', async () => {
  const [agent, options, input] = [agentThat('Clerk', () => say('Hello')), {}, []];
  const sessions = [new MemorySession(), new MemorySession()];
  const runs = sessions.map((session, at) => {
    options.session = session;
    input[0] = { role: 'user', content: `From ${at}` };
    return run(agent, input, options);
  });
  await Promise.all(runs);
  const saved = await Promise.all(sessions.map(async (session) => textsOf(await session.getItems())));
  assert.deepEqual(saved, [
    ['From 0', 'Hello'],
    ['From 1', 'Hello'],
  ]);
});
