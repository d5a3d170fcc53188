import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MemorySession, UserError } from 'flyball';
import { exitLoop, flowState, loop } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { functionCall } from 'flyball/testing';
import { z } from 'zod';
import { agentThat, call, callsOf, runaway, say, spyTool, textsOf, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

const pair = (happyAt) => [
  agentThat('Writer', (_, turn) => say(`draft ${turn + 1}`)),
  agentThat('Critic', (_, turn) => (turn + 1 === happyAt ? call('exit_loop') : say('shorter')), { tools: [exitLoop] }),
];

test('agents take turns on one history, and exit_loop ends the loop with no further call', async () => {
  const agents = pair(2);
  const result = await loop(agents, 'Write', { maxIterations: 5 });
  assert.deepEqual([result.report.reason, result.finalOutput, result.iterations], ['completed', 'draft 2', 2]);
  assert.deepEqual(agents.map(callsOf), [2, 2]);
  const read = ['Write', 'draft 1', 'It is your turn, Critic.', 'shorter', 'It is your turn, Writer.'];
  assert.deepEqual(textsOf(agents[0].model.lastCall.request.input), read);
  assert.deepEqual(textsOf(result.history).slice(5), [
    'draft 2',
    'It is your turn, Critic.',
    'exit_loop()',
    'Exit requested.',
  ]);
});

test('the bound ends the loop without an error, and a higher one goes on from there', async () => {
  const agents = pair(3);
  const { report, outputs, state } = await loop(agents, 'Write', { maxIterations: 2 });
  assert.deepEqual([report.reason, outputs], ['max_iterations', ['draft 2', 'shorter']]);
  assert.match(report.diagnosis, /exit_loop within maxIterations \(2\)/);
  const result = await loop(agents, await flowState(state.toString()), { maxIterations: 3 });
  assert.deepEqual([result.report.reason, result.finalOutput, result.report.turns], ['completed', 'draft 3', 6]);
});

test('a missing or senseless bound is refused, as are no agents and bad input', async () => {
  const agents = pair(1);
  for (const maxIterations of [undefined, null, Infinity, -1, 1.5]) {
    await assert.rejects(loop(agents, 'Write', { maxIterations }), { name: 'UserError', message: /maxIterations/ });
  }
  await assert.rejects(loop([], 'Write', { maxIterations: 1 }), UserError);
  await assert.rejects(loop(agents, 5, { maxIterations: 1 }), UserError);
  assert.equal((await loop(agents, 'Write', { maxIterations: 0 })).report.reason, 'max_iterations');
  assert.deepEqual(agents.map(callsOf), [0, 0]);
});

test('an agent with an output type gives typed answers, and may exit without one', async () => {
  const respond = (_, turn) => (turn ? call('exit_loop') : say('{"score":7}'));
  const agent = agentThat('Scorer', respond, { tools: [exitLoop], outputType: z.object({ score: z.number() }) });
  const durable = { maxIterations: 3, store: memoryStore(), runId: 'score' };
  for (const _ of [1, 2]) assert.deepEqual((await loop([agent], 'Go', durable)).finalOutput, { score: 7 });
  assert.equal(callsOf(agent), 2);
});

test("a limit stops the loop in the middle of a round, and a handler's answer is the output", async () => {
  const agents = pair(9);
  const options = { maxIterations: 9, limits: { totalTurns: 3 } };
  const { limit, state } = await failureOf(loop(agents, 'Write', options));
  assert.equal(limit, 'totalTurns');
  const result = await loop(agents, state, { errorHandlers: { limit: () => 'out of turns' } });
  assert.deepEqual([result.finalOutput, result.report.reason, agents.map(callsOf)], ['out of turns', 'limit', [2, 1]]);
  await loop(agents, state, { maxIterations: 2, limits: { totalTurns: 4 } });
  assert.equal(textsOf(state.history).filter((text) => text.includes('Critic')).length, 2);
});

test("an agent's wrap-up is what the next agent reads", async () => {
  const [, critic] = pair(1);
  const result = await loop([runaway(), critic], 'Go', { maxIterations: 1, maxTurns: 2, wrapUp: true });
  assert.equal(result.finalOutput, 'best so far');
  assert.ok(textsOf(critic.model.lastCall.request.input).includes('best so far'));
});

for (const limits of [{ totalTurns: 4 }, { toolCalls: 2 }, { tokens: 3000 }]) {
  const [[limit, max]] = Object.entries(limits);
  test(`at the flow's ${limit} the agent at work wraps up, and the flow goes on under a higher limit`, async () => {
    const [agents, options] = [[runaway()], { maxIterations: 1, maxTurns: null, wrapUp: true }];
    const { finalOutput, report, state } = await loop(agents, 'Go', { ...options, limits });
    assert.deepEqual([finalOutput, report.reason, report.limit], ['best so far', 'limit', limit]);
    assert.ok(
      { totalTurns: report.turns, toolCalls: report.toolCalls, tokens: report.usage.totalTokens }[limit] <= max,
    );
    const more = await loop(agents, state, { ...options, limits: { [limit]: max * 3 } });
    assert.ok(more.report.reason === 'limit' && more.report.toolCalls > report.toolCalls);
  });
}

test('an approval comes up through the loop, and the session gets each item once', async () => {
  const [pay, session] = [
    spyTool('pay', undefined, { needsApproval: true }),
    new MemorySession({ initialItems: [{ role: 'user', content: 'Earlier' }] }),
  ];
  const agents = [pair()[0], usesOnce('Payer', pay)];
  const paused = await loop(agents, 'Go', { maxIterations: 1, session });
  paused.state.approve(paused.interruptions[0]);
  const result = await loop(agents, paused.state, { session });
  const all = ['Earlier', 'Go', 'draft 1', 'It is your turn, Payer.', 'pay()', 'pay result 1', 'pay result 1'];
  assert.deepEqual([textsOf(result.history), textsOf(await session.getItems())], [all, all]);
});

test('the saved state grows in step with the history, not with its square', async () => {
  const sizeAfter = async (maxIterations) => (await loop(pair(), 'Write', { maxIterations })).state.toString().length;
  assert.ok((await sizeAfter(60)) < 2.2 * (await sizeAfter(30)));
});

test('a streamed loop gives the text of each agent in turn', async () => {
  const result = await loop(pair(2), 'Write', { maxIterations: 5, stream: true });
  const texts = [];
  for await (const text of result.toTextStream()) texts.push(text);
  assert.deepEqual([texts, result.finalOutput, result.iterations], [['draft 1', 'shorter', 'draft 2'], 'draft 2', 2]);
});

test('a loop that stops within an agent leaves its calls in the session, once', async () => {
  const session = new MemorySession();
  const tools = [spyTool('pay')];
  const agents = [
    agentThat('Payer', (_, turn) => (turn < 2 ? call('pay', { turn }) : say('paid')), { tools }),
    ...pair(),
  ];
  const first = await failureOf(loop(agents, 'Go', { maxIterations: 1, maxTurns: 1, session }));
  assert.deepEqual(textsOf(await session.getItems()), ['Go', 'pay()', 'pay result 1']);
  const second = await failureOf(loop(agents, await flowState(first.state.toString()), { maxTurns: 2, session }));
  assert.equal((await session.getItems()).length, 5);
  const { history } = await loop(agents, second.state, { maxTurns: 3, session });
  assert.equal(history.length, 10);
  assert.deepEqual(await session.getItems(), history);
});

test("a call id that an earlier agent used is not used again in the loop's history", async () => {
  const replies = [[functionCall('pay', {}, { callId: 'same' })], say('Paid')];
  const agent = agentThat('Payer', (_, turn) => replies[turn % 2], { tools: [spyTool('pay')] });
  const { report } = await loop([agent], 'Pay', { maxIterations: 3 });
  assert.equal(new Set(report.effects.map(({ callId }) => callId)).size, 3);
});
