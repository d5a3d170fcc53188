import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, MaxTurnsExceededError, Runner, run, UserError } from 'flyball';
import { functionCall, ScriptedModel } from 'flyball/testing';
import { agentOn, agentThat, spyTool } from './support/agents.mjs';
import { call, calls, fail, say, scriptedChat, servedChat, toolResults } from './support/chat.mjs';
import { statuses, testBothWays } from './support/runs.mjs';

const runaway = () => scriptedChat((page) => call('search', { page }));

testBothWays('an agent calls a tool over HTTP and answers from its result', async (exitOf, t) => {
  const server = await servedChat(t, [call('order', { id: 42 }), say('It has shipped.')]);
  const order = spyTool('order', ({ id }, { context }) => `${context.shop}: order ${id} has shipped`);
  const { result, report } = await exitOf(agentOn(server, [order]), 'Where is 42?', { context: { shop: 'Oslo' } });
  assert.equal(result.finalOutput, 'It has shipped.');
  assert.deepEqual(toolResults(server.requests[1]), ['Oslo: order 42 has shipped']);
  assert.deepEqual([report.reason, report.turns, report.toolCalls, report.toolErrors], ['completed', 2, 1, 0]);
  assert.deepEqual(report.usage, {
    requests: 2,
    inputTokens: 22,
    outputTokens: 14,
    totalTokens: 36,
    cachedTokens: 6,
    reasoningTokens: 4,
    estimated: false,
  });
  assert.equal(result.usage.totalTokens, 36);
  const { idempotencyKey } = order.seen[0].details;
  assert.deepEqual(report.effects, [
    { tool: 'order', callId: 'call_1_0', idempotencyKey, args: { id: 42 }, status: 'ok' },
  ]);
});

testBothWays('a runaway stops after 10 turns, with the tools of the last one run', async (exitOf) => {
  const server = runaway();
  const { error, report } = await exitOf(agentOn(server, [spyTool('search')]), 'Go');
  assert.ok(error instanceof MaxTurnsExceededError);
  assert.equal(error.message, 'Max turns (10) exceeded');
  assert.equal(server.requests.length, 10);
  assert.deepEqual([report.reason, report.turns, report.lastAgent], ['max_turns', 10, 'Clerk']);
  assert.deepEqual(statuses(report), Array(10).fill('ok'));
  assert.match(report.diagnosis, /search/);
});

testBothWays('maxTurns N allows exactly N model calls', async (exitOf) => {
  for (const maxTurns of [0, 1, 3, 25]) {
    const server = runaway();
    const { error } = await exitOf(agentOn(server, [spyTool('search')]), 'Go', { maxTurns });
    assert.equal(error.message, `Max turns (${maxTurns}) exceeded`);
    assert.equal(server.requests.length, maxTurns);
  }
});

testBothWays('null and Infinity lift the limit', async (exitOf) => {
  for (const maxTurns of [null, Infinity]) {
    const server = scriptedChat((page) => (page < 120 ? call('search', { page }) : say('Found')));
    const { result, report } = await exitOf(agentOn(server, [spyTool('search')]), 'Go', { maxTurns });
    assert.deepEqual([result.finalOutput, report.turns], ['Found', 120]);
  }
});

testBothWays('a maxTurns that is no count is refused before any call', async (exitOf) => {
  for (const maxTurns of [NaN, 2.5, -1, -Infinity, 'none', '3', true, {}, 3n]) {
    const server = runaway();
    const { error } = await exitOf(agentOn(server, [spyTool('search')]), 'Go', { maxTurns });
    assert.ok(error instanceof UserError, `${maxTurns}`);
    assert.match(error.message, /maxTurns/);
    assert.equal(server.requests.length, 0);
  }
});

testBothWays('a misspelt option, a duplicate tool and a bad input are refused before any call', async (exitOf) => {
  const server = runaway();
  const refusals = [
    [agentOn(server), 'Go', { maxturns: 3 }, /maxturns/],
    [agentOn(server), 'Go', { errorHandlers: { max_turns: () => '' } }, /max_turns/],
    [agentOn(server), 42, {}, /string or a list/],
    [agentOn(server), [{ role: 'user' }], {}, /item 0/],
  ];
  const doubled = agentOn(server, [spyTool('search')]);
  doubled.tools.push(spyTool('search'));
  for (const [agent, input, options, cause] of [...refusals, [doubled, 'Go', {}, /"search".*Rename/]]) {
    const { error } = await exitOf(agent, input, options);
    assert.ok(error instanceof UserError, `${cause}`);
    assert.match(error.message, cause);
  }
  assert.equal(server.requests.length, 0);
});

testBothWays('parallel calls are one turn, run at once, and are answered in call order', async (exitOf) => {
  const server = scriptedChat([calls([['slow'], ['quick']]), say('Both')]);
  const quick = spyTool('quick', () => 'second');
  const slow = spyTool('slow', () => quick.started.then(() => new Promise((done) => setTimeout(done, 5, 'first'))));
  const { result } = await exitOf(agentOn(server, [slow, quick]), 'Go', { maxTurns: 2 });
  assert.equal(result.finalOutput, 'Both');
  assert.deepEqual(toolResults(server.requests[1]), ['first', 'second']);
});

testBothWays('an HTTP retry is not a turn', async (exitOf) => {
  const busy = fail(429, 'Slow down', { 'retry-after-ms': '1' });
  const server = scriptedChat([busy, busy, say('Hello')]);
  const { result, report } = await exitOf(agentOn(server), 'Hi', { maxTurns: 1 });
  assert.deepEqual([result.finalOutput, report.turns, server.requests.length], ['Hello', 1, 3]);
});

test("a runner's maxTurns holds, and a run's own replaces it", async () => {
  const runner = new Runner({ maxTurns: 2 });
  const agent = agentOn(runaway(), [spyTool('search')]);
  await assert.rejects(runner.run(agent, 'Go'), { message: 'Max turns (2) exceeded' });
  await assert.rejects(runner.run(agent, 'Go', { maxTurns: 4 }), { message: 'Max turns (4) exceeded' });
});

test('flyball/testing shows in five lines that an agent which always calls tools stops at N', async () => {
  const search = spyTool('search');
  const model = ScriptedModel.repeating([functionCall('search', { query: 'again' })]);
  const agent = new Agent({ name: 'Runaway', model, tools: [search] });
  await assert.rejects(run(agent, 'Go', { maxTurns: 3 }), MaxTurnsExceededError);
  assert.equal(model.calls.length, 3);
});

testBothWays('an instant model with no turn limit still lets a timer abort it', async (exitOf) => {
  const model = ScriptedModel.repeating([functionCall('search')]);
  const controller = new AbortController();
  // Bounded, so that a loop which starves timers fails this test and does not hang it.
  const search = spyTool('search', () => {
    if (search.seen.length === 1) setTimeout(() => controller.abort(), 0);
    if (search.seen.length === 2000) controller.abort();
  });
  const { report } = await exitOf(agentOn({ model }, [search]), 'Go', { maxTurns: null, signal: controller.signal });
  assert.equal(report.reason, 'aborted');
  assert.ok(report.turns < 2000);
});

test('turns that were spent on empty replies are diagnosed as such', async () => {
  const { report } = await run(
    agentThat('Mute', () => []),
    'Hi',
    { maxTurns: 2 },
  ).catch((error) => error);
  assert.match(report.diagnosis, /neither an answer nor a tool call/);
});
