// Time limits outside the turns of one agent.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { run } from 'flyball';
import { agentThat, call, never, pause, runaway, say, spyTool, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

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

test('a busy sibling does not hide that a nested run is idle', { timeout: 30_000 }, async () => {
  let isCut = false;
  const hang = spyTool(
    'hang',
    (_args, _context, { signal }) => new Promise(() => signal.addEventListener('abort', () => (isCut = true))),
  );
  const wait = spyTool('wait', () => pause(5));
  const busy = agentThat('Busy', (_, turn) => (isCut || turn > 400 ? say(`${isCut}`) : call('wait')), {
    tools: [wait],
  });
  const tools = [
    usesOnce('Idle', hang).asTool({ runOptions: { limits: { idleMs: 300 } } }),
    busy.asTool({ maxTurns: null }),
  ];
  const both = tools.flatMap(({ name }) => call(name, { input: 'Go' }));
  const { newItems } = await run(
    agentThat('Parent', (_, turn) => (turn ? say('done') : both), { tools }),
    'Go',
  );
  assert.equal(newItems.at(-2).output, 'true');
});
