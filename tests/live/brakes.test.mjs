// The brakes against a real model. It needs a Chat Completions server that reports usage:
//   FLYBALL_LIVE_URL=http://127.0.0.1:8080/v1 node --test tests/live/brakes.test.mjs
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, openaiChat, run, tool } from 'flyball';
import { z } from 'zod';

const { FLYBALL_LIVE_URL: baseURL, FLYBALL_LIVE_MODEL: name = 'local', FLYBALL_LIVE_KEY: apiKey } = process.env;
const skip = !baseURL && 'set FLYBALL_LIVE_URL to run it';

const agentWith = (config, settings) =>
  new Agent({
    name: 'Support',
    model: openaiChat(name, { baseURL, apiKey }),
    modelSettings: { temperature: 0, ...settings },
    ...config,
  });

/** It must call a tool on every turn, and the tool always says the same. */
function runaway(result) {
  const getOrder = tool({
    name: 'get_order',
    description: 'Looks up an order.',
    parameters: z.object({ id: z.string() }),
    execute: () => result,
  });
  return agentWith({ tools: [getOrder], resetToolChoice: false }, { toolChoice: 'required', maxTokens: 100 });
}

async function outcomeOf(t, running) {
  const { finalOutput, report } = await running.catch((error) => error);
  const { reason, limit, turns, usage, diagnosis } = report;
  t.diagnostic(JSON.stringify({ finalOutput, reason, limit, turns, usage, diagnosis }));
  return { finalOutput, ...report };
}

test('wrapUp gets an answer within maxTurns', { skip }, async (t) => {
  const running = run(runaway('Order 42 is in Oslo.'), 'Where is order 42?', { maxTurns: 2, wrapUp: true });
  const { finalOutput, reason, turns } = await outcomeOf(t, running);
  assert.deepEqual([reason, turns], ['max_turns', 2]);
  assert.match(finalOutput, /Oslo/);
});

test('a token cap cuts a long answer', { skip }, async (t) => {
  const running = run(agentWith(), 'Write a long story about a lighthouse.', { limits: { tokens: 100 } });
  const { limit, usage } = await outcomeOf(t, running);
  assert.deepEqual([limit, usage.estimated], ['tokens', false]);
  assert.ok(usage.totalTokens <= 105, `${usage.totalTokens} tokens`);
});

test('loop detection stops a repeated call', { skip }, async (t) => {
  // History trimmed too hard is a common cause of loops, and one that any model falls into.
  const callModelInputFilter = ({ modelData }) => ({ input: modelData.input.slice(0, 1) });
  const running = run(runaway('Busy. Try again.'), 'Where is order 42?', {
    loopDetection: 'stop',
    callModelInputFilter,
  });
  const { reason, cause } = await outcomeOf(t, running);
  assert.deepEqual([reason, cause], ['loop', 'repeating']);
});
