// A file of its own, since only a process's first runs wait for the wasm.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MemorySession, run } from 'flyball';
import { agentThat, say, textsOf } from './support/agents.mjs';

test('runs that are started from reused options and input each keep their own', async () => {
  const [agent, options, input] = [agentThat('Clerk', () => say('Hello')), { limits: {} }, [{ role: 'user' }]];
  const sessions = [new MemorySession(), new MemorySession()];
  const runs = sessions.map((session, at) => {
    options.session = session;
    options.limits.toolCalls = at;
    input[0].content = `From ${at}`;
    return run(agent, input, options);
  });
  const limits = (await Promise.all(runs)).map(({ report }) => report.limits.toolCalls);
  assert.deepEqual(limits, [0, 1]);
  const saved = await Promise.all(sessions.map(async (session) => textsOf(await session.getItems())));
  assert.deepEqual(saved, [
    ['From 0', 'Hello'],
    ['From 1', 'Hello'],
  ]);
});
