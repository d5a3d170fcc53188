import assert from 'node:assert/strict';
import { test } from 'node:test';
import { turnStats, UserError } from 'flyball';

const done = (turns, more) => ({ reason: 'completed', turns, toolCalls: turns - 1, toolErrors: 0, ...more });
const capped = (cause, more) => done(10, { reason: 'max_turns', cause, ...more });
const times = (length, make) => Array.from({ length }, (_, index) => make(index + 1));

test('healthy runs give their mean, P95, cost spread and a limit with room above', () => {
  const { advice, ...stats } = turnStats(times(20, (n) => done(21 - n, { costUsd: n })));
  assert.deepEqual(stats, {
    runs: 20,
    completed: 20,
    meanTurns: 10.5,
    p95Turns: 19,
    toolErrorRate: 0,
    capRate: 0,
    costUsd: { min: 1, median: 10, mean: 10.5, p95: 19, max: 20 },
    suggestedMaxTurns: 24,
  });
  assert.match(advice, /24/);
});

test('turns are counted as maxTurns counts them, without those of sub-agents', () => {
  assert.equal(turnStats([done(30, { ownTurns: 3 })]).p95Turns, 3);
});

test('one runaway in fifty does not move the suggestion', () => {
  const stats = turnStats([...times(49, () => done(3)), capped('repeating')]);
  assert.deepEqual([stats.meanTurns, stats.capRate, stats.suggestedMaxTurns], [3, 0.02, 5]);
});

test('runs cut short while making progress call for a limit above the one they hit', () => {
  assert.equal(turnStats([done(3), done(4), capped('progress')]).suggestedMaxTurns, 20);
});

test('stuck runs call for a fix of their commonest cause, and no new limit', () => {
  const failing = capped('failing_tool', { diagnosis: 'Tool "search" failed 6 times.' });
  const stats = turnStats([done(3), capped('repeating'), failing, failing]);
  assert.deepEqual([stats.fixFirst, stats.suggestedMaxTurns], ['failing_tool', undefined]);
  assert.match(stats.advice, /^75% .*"search"/);
});

test('tools that often fail come first even when every run completes', () => {
  const stats = turnStats([done(5, { toolErrors: 2 })]);
  assert.deepEqual([stats.toolErrorRate, stats.fixFirst], [0.5, 'failing_tool']);
});

test('no reports give no figures, rather than NaN', () => {
  const { meanTurns, capRate, toolErrorRate, costUsd, suggestedMaxTurns } = turnStats([]);
  assert.deepEqual([meanTurns, capRate, toolErrorRate, costUsd, suggestedMaxTurns], [null, 0, 0, null, undefined]);
});

test('anything but reports is refused', () => {
  for (const input of [undefined, done(1), [undefined], [{ report: done(1) }], [done(NaN)]]) {
    assert.throws(() => turnStats(input), UserError);
  }
});

test('calls that failed without starting do not take the error rate past 1', () => {
  assert.equal(turnStats([{ reason: 'completed', turns: 3, toolCalls: 0, toolErrors: 2 }]).toolErrorRate, 1);
});
