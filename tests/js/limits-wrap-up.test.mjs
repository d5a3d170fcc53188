import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, MaxTurnsExceededError, run } from 'flyball';
import { agentThat, call, callsOf, never, runaway, say, spyTool, textsOf, usesOnce } from './support/agents.mjs';
import { BillingServer, SAMPLES } from './support/billing-server.mjs';

test('the last allowed turn has tools off and asks for the best answer, which is not passed off as complete', async () => {
  const agent = runaway();
  const { finalOutput, report, history } = await run(agent, 'Go', { maxTurns: 3, wrapUp: true });
  assert.deepEqual([finalOutput, report.reason, callsOf(agent), report.toolCalls], ['best so far', 'max_turns', 3, 2]);
  assert.match(textsOf(agent.model.lastCall.request.input).at(-1), /best answer so far/);
  assert.deepEqual(textsOf(history).slice(-2), ['work result 2', 'best so far']);
});

test('a run that finishes in time is not touched', async () => {
  const { finalOutput, report } = await run(usesOnce('A', spyTool('work')), 'Go', { maxTurns: 3, wrapUp: true });
  assert.deepEqual([finalOutput, report.reason], ['work result 1', 'completed']);
});

test('a tool that the model calls anyway is not run, and the stop stands', async () => {
  const work = spyTool('work');
  const stubborn = agentThat('A', () => call('work'), { tools: [work] });
  await assert.rejects(run(stubborn, 'Go', { maxTurns: 2, wrapUp: true }), MaxTurnsExceededError);
  assert.deepEqual([callsOf(stubborn), work.seen.length], [2, 1]);
});

test('a wrapped-up run goes on under a higher limit, without its stopgap answer', async () => {
  const agent = runaway();
  const { state } = await run(agent, 'Go', { maxTurns: 2, wrapUp: true });
  assert.equal((await run(agent, state, { wrapUp: true })).finalOutput, 'best so far');
  assert.equal(callsOf(agent), 2);
  await assert.rejects(run(agent, state, { maxTurns: 3 }), MaxTurnsExceededError);
  assert.deepEqual(textsOf(agent.model.lastCall.request.input), ['Go', 'work()', 'work result 1']);
});

test('it serves the other limits, within them, also when a sub-agent does the spending', async () => {
  for (const [limit, max] of [
    ['totalTurns', 6],
    ['toolCalls', 4],
    ['tokens', 4000],
    ['costUsd', 0.01],
  ]) {
    for (const isNested of [false, true]) {
      const server = new BillingServer();
      const work = spyTool('work', () => SAMPLES[0].text);
      const using = (name, tool) => {
        const respond = (body) =>
          body.tool_choice === 'none' ? { text: name } : { calls: [[tool.name, { input: 'more' }]] };
        return new Agent({ name, model: server.model(respond), tools: [tool] });
      };
      const top = using('top', isNested ? using('child', work).asTool({ maxTurns: null }) : work);
      const { finalOutput, report } = await run(top, 'Go', { maxTurns: null, wrapUp: true, limits: { [limit]: max } });
      assert.deepEqual([finalOutput, report.reason, report.limit], ['top', 'limit', limit]);
      const spent = { ...server, totalTurns: server.requests.length, toolCalls: work.seen.length }[limit];
      assert.ok(spent <= max, `${spent} against ${limit} ${max}`);
    }
  }
});

test('a hung tool is cut early enough to leave time for the answer', async () => {
  for (const limit of ['durationMs', 'idleMs']) {
    const { finalOutput, report } = await run(runaway('A', spyTool('hang', never)), 'Go', {
      wrapUp: true,
      limits: { [limit]: 1000 },
    });
    assert.deepEqual([finalOutput, report.limit], ['best so far', limit]);
  }
});

test('a wrap-up that hangs is cut too, and the handler has the last word', async () => {
  const options = { wrapUp: true, limits: { durationMs: 100 }, errorHandlers: { limit: () => 'sorry' } };
  assert.equal((await run(agentThat('A', never), 'Go', options)).finalOutput, 'sorry');
});

test("a parent's model is told that a sub-agent's wrap-up is incomplete", async () => {
  const parent = usesOnce('Parent', runaway('Child').asTool({ runOptions: { maxTurns: 2, wrapUp: true } }));
  const { finalOutput, report } = await run(parent, 'Go');
  assert.match(finalOutput, /best so far/);
  assert.match(finalOutput, /Max turns \(2\) exceeded/);
  assert.equal(report.nested[0].reason, 'max_turns');
});

test('the answer passes the output guardrails', async () => {
  const outputGuardrails = [{ name: 'no', execute: async () => ({ tripwireTriggered: true }) }];
  const agent = agentThat('A', () => say('secret'), { outputGuardrails });
  await assert.rejects(run(agent, 'Go', { maxTurns: 1, wrapUp: true }), { name: 'OutputGuardrailTripwireTriggered' });
});
