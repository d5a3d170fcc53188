import assert from 'node:assert/strict';
import { test } from 'node:test';
import { UserError } from 'flyball';
import { flowState, goal } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { agentThat, callsOf, say, spyTool, textsOf, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

const worker = () => agentThat('Worker', (_, turn) => say(`try ${turn + 1}`));
const until =
  (wanted) =>
  ({ finalOutput }) => ({ done: finalOutput === wanted, feedback: `not ${finalOutput}` });
const unmet = () => false;

test("the agent works on until the judge is satisfied, and reads the judge's feedback", async () => {
  const agent = worker();
  const { finalOutput, continuations, report } = await goal(agent, 'Win', { judge: until('try 3') });
  assert.deepEqual([finalOutput, continuations, report.reason], ['try 3', 2, 'completed']);
  const read = textsOf(agent.model.lastCall.request.input);
  assert.deepEqual([read[0], read[1], read.length], ['Win', 'try 1', 5]);
  assert.match(read[4], /Goal: Win\nnot try 2$/);
});

test('an agent can judge, and a reply with no verdict never means done', async () => {
  const replies = [
    'It is done, I think',
    '{"done":"true"}',
    '```json\n{"done":false,"feedback":"add a title"}\n```',
    '{"done":true}',
  ];
  const [agent, judge] = [worker(), agentThat('Judge', (_, turn) => say(replies[turn]))];
  const { finalOutput, report } = await goal(agent, 'Win', { judge });
  assert.deepEqual([finalOutput, report.turns], ['try 4', 8]);
  assert.match(textsOf(judge.model.lastCall.request.input)[0], /"goal":"Win","answer":"try 4"/);
  assert.match(textsOf(agent.model.lastCall.request.input).at(-1), /add a title$/);
});

test('after the first run and 20 continuations the goal is paused, and each resume allows 20 more', async () => {
  const agent = worker();
  const paused = await goal(agent, 'Win', { judge: unmet });
  assert.deepEqual([paused.report.reason, paused.finalOutput, paused.continuations], ['paused', 'try 21', 20]);
  assert.match(paused.report.diagnosis, /paused, not met/);
  assert.equal((await paused.resume()).finalOutput, 'try 41');
  const result = await goal(agent, await flowState(paused.state.toString()), { judge: until('try 43') });
  assert.deepEqual([result.report.reason, callsOf(agent)], ['completed', 43]);
});

test('pauseSignal lets the round finish, and input added meanwhile reaches the agent', async () => {
  const [agent, pausing] = [worker(), new AbortController()];
  const judge = (round) => pausing.abort() ?? until('try 3')(round);
  const paused = await goal(agent, 'Win', { judge, pauseSignal: pausing.signal });
  assert.deepEqual([paused.report.reason, paused.finalOutput, paused.feedback], ['paused', 'try 1', 'not try 1']);
  paused.state.addInput('Use the stairs');
  assert.equal((await paused.resume()).report.reason, 'completed');
  assert.equal(textsOf(agent.model.lastCall.request.input)[2], 'Use the stairs');
});

test('a durable goal is renewed by a resume but not by a retry, and stays cleared', async () => {
  const agent = worker();
  const start = () => goal(agent, 'Win', { judge: unmet, maxContinuations: 1, store, runId: 'goal' });
  const store = memoryStore();
  await start();
  const again = await start();
  assert.deepEqual([again.report.reason, callsOf(agent)], ['paused', 2]);
  await again.resume();
  assert.equal((await again.clear()).report.reason, 'cleared');
  for (const result of [await again.resume(), await start()]) assert.equal(result.report.reason, 'cleared');
  assert.equal(callsOf(agent), 3);
});

test('a judge that fails stops the goal, and the resume judges the same answer', async () => {
  const agent = worker();
  const error = await failureOf(goal(agent, 'Win', { judge: () => Promise.reject(new RangeError('down')) }));
  assert.ok(error instanceof RangeError);
  assert.equal((await goal(agent, error.state, { judge: () => true })).finalOutput, 'try 1');
});

test('a resume after an approval or a limit does not renew the allowance', async () => {
  const pay = spyTool('pay', undefined, { needsApproval: true });
  let result = await goal(usesOnce('Payer', pay), 'Win', { judge: unmet, maxContinuations: 2 });
  while (result.interruptions.length && pay.seen.length < 9) {
    result.state.approve(result.interruptions[0]);
    result = await result.resume();
  }
  assert.deepEqual([result.report.reason, pay.seen.length], ['paused', 3]);
});

test("the judge's turns count against the budget", async () => {
  const [agent, judge] = [worker(), agentThat('Judge', () => say('no'))];
  const { limit } = await failureOf(goal(agent, 'Win', { judge, limits: { totalTurns: 5 } }));
  assert.deepEqual([limit, callsOf(agent), callsOf(judge)], ['totalTurns', 3, 2]);
});

test('bad options and verdicts are refused', async () => {
  const agent = worker();
  for (const options of [
    {},
    { judge: 'me' },
    { judge: unmet, maxContinuations: -1 },
    { judge: unmet, maxContinuation: 1 },
  ]) {
    await assert.rejects(goal(agent, 'Win', options), UserError);
  }
  await assert.rejects(goal(agent, ' ', { judge: unmet }), UserError);
  assert.equal(callsOf(agent), 0);
  for (const verdict of [undefined, 'yes', { done: 'false' }]) {
    await assert.rejects(goal(agent, 'Win', { judge: () => verdict }), { name: 'UserError', message: /verdict/ });
  }
});

test('a paused goal is diagnosed by the calls of its finished rounds', async () => {
  const look = spyTool('look');
  const { report } = await goal(usesOnce('Worker', look), 'Win', { judge: unmet, maxContinuations: 1 });
  assert.deepEqual([report.reason, report.cause], ['paused', 'progress']);
});
