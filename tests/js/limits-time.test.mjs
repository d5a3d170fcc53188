// Time limits outside the turns of one agent.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { run } from 'flyball';
import { agentThat, failureOf, never, runaway, say, spyTool } from './support/cast.mjs';

describe('a deadline cuts', { concurrency: true, timeout: 30_000 }, () => {
  const hung = [{ name: 'hung', execute: never }];
  const cases = {
    "a wrap-up's input guardrail": [() => runaway('A', spyTool('work'), { inputGuardrails: hung }), { wrapUp: true }],
    "a wrap-up's output guardrail": [
      () => runaway('A', spyTool('work'), { outputGuardrails: hung }),
      { wrapUp: true, maxTurns: null },
      { toolCalls: 1 },
    ],
  };
  for (const [name, [agent, options, limits]] of Object.entries(cases)) {
    for (const limit of ['durationMs', 'idleMs']) {
      test(`${name}, by ${limit}`, async () => {
        const error = await failureOf(run(agent(), 'Go', { ...options, limits: { ...limits, [limit]: 200 } }));
        assert.equal(error.name, 'LimitExceededError');
      });
    }
  }
});
