import assert from 'node:assert/strict';
import { ContextOverflowError, ModelBehaviorError, ModelProviderError, OutputTruncatedError } from 'flyball';
import { agentOn, spyTool } from './support/agents.mjs';
import { call, calls, delta, fail, partial, say, scriptedChat, servedChat, toolResults } from './support/chat.mjs';
import { statuses, testBothWays } from './support/runs.mjs';

const noRetries = { modelSettings: { retry: { maxRetries: 0 } } };

for (const end of ['close', 'reset']) {
  testBothWays(`a reply cut by a ${end} is an error, never an answer`, async (exitOf, t) => {
    const server = await servedChat(t, [partial('The total is 1', end)]);
    const { error, result, report } = await exitOf(agentOn(server, [], noRetries), 'Total?');
    assert.ok(error instanceof ModelProviderError);
    assert.deepEqual([result?.finalOutput, report.reason], [undefined, 'error']);
  });
}

testBothWays('a cut reply is tried again only if the caller has heard none of it', async (exitOf, t) => {
  const server = scriptedChat([partial('The total is 1', 'reset'), say('The total is 12.')]);
  const agent = agentOn(server, [], { modelSettings: { retry: { backoff: { initialDelayMs: 1 } } } });
  const { result } = await exitOf(agent, 'Total?');
  assert.deepEqual([result.finalOutput, server.requests.length], t.stream ? [undefined, 1] : ['The total is 12.', 2]);
});

testBothWays('a call in a cut stream is not run, though its arguments are whole', async (exitOf) => {
  const chunk = delta({ tool_calls: [{ index: 0, id: 'a', function: { name: 'pay', arguments: '{}' } }] });
  const server = scriptedChat([() => ({ headers: { 'content-type': 'text/event-stream' }, chunks: [chunk] })]);
  const pay = spyTool('pay');
  const { error } = await exitOf(agentOn(server, [pay], noRetries), 'Pay');
  assert.ok(error instanceof ModelProviderError);
  assert.equal(pay.seen.length, 0);
});

testBothWays('an answer cut by the output limit is an OutputTruncatedError, and can be continued', async (exitOf) => {
  const agent = agentOn(scriptedChat([say('The total is 1', 'length'), say('The total is 12.')]));
  const { error, result, state } = await exitOf(agent, 'Total?');
  assert.ok(error instanceof OutputTruncatedError);
  assert.deepEqual([error.partialText, result?.finalOutput], ['The total is 1', undefined]);
  assert.equal((await exitOf(agent, state)).result.finalOutput, 'The total is 12.');
});

testBothWays('a call cut by the output limit is not run, and the model is told', async (exitOf) => {
  const [server, pay] = [scriptedChat([calls([['pay', { cents: 1 }]], 'length'), say('Sorry.')]), spyTool('pay')];
  const { report } = await exitOf(agentOn(server, [pay]), 'Pay');
  assert.deepEqual([pay.seen.length, statuses(report)], [0, ['not_run']]);
  assert.match(toolResults(server.requests[1])[0], /cut off/);
});

testBothWays('a full context window is a ContextOverflowError that keeps the work done', async (exitOf) => {
  const full = fail(400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.");
  const server = scriptedChat([call('read'), full]);
  const { error, report } = await exitOf(agentOn(server, [spyTool('read')]), 'Read');
  assert.ok(error instanceof ContextOverflowError);
  assert.deepEqual([server.requests.length, statuses(report)], [2, ['ok']]);
});

testBothWays('a filtered reply and a body that is no reply are not answers', async (exitOf) => {
  const bodies = ['', '<html>Gateway</html>', '{}', 'null', '{"choices":[]}', Buffer.from([0xff, 0xfe, 0])];
  for (const reply of [say('Half an', 'content_filter'), ...bodies.map((body) => () => ({ chunks: [body] }))]) {
    const { error, result } = await exitOf(agentOn(scriptedChat([reply]), [], noRetries), 'Hi');
    assert.match(error.name, /^Model(Provider|Refusal)Error$/);
    assert.equal(result?.finalOutput, undefined);
  }
});

testBothWays('an invented tool ends the run with a state that can tell the model and go on', async (exitOf) => {
  const server = scriptedChat([call('serch'), say('Sorry.')]);
  const agent = agentOn(server, [spyTool('search')]);
  const { error, state } = await exitOf(agent, 'Go');
  assert.ok(error instanceof ModelBehaviorError);
  const { result } = await exitOf(agent, state, { toolNotFoundBehavior: 'return_error_to_model' });
  assert.equal(result.finalOutput, 'Sorry.');
  assert.deepEqual(toolResults(server.requests[1]), ["Tool 'serch' not found."]);
});
