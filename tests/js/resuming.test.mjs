import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AgentsError, RunState, run, UserError, user } from 'flyball';
import { agentOn, never, spyTool } from './support/agents.mjs';
import { call, calls, fail, say, scriptedChat } from './support/chat.mjs';
import { exitOf, testBothWays } from './support/runs.mjs';

function pager(lastPage) {
  const server = scriptedChat((page) => (page <= lastPage ? call('read', { page }) : say('The end.')));
  const read = spyTool('read', ({ page }) => `Page ${page}`);
  return { server, read, agent: agentOn(server, [read]) };
}

testBothWays('a run resumed from text sends what an unbroken one would, and runs no tool again', async (exitOf) => {
  const [whole, broken] = [pager(4), pager(4)];
  const unbroken = await exitOf(whole.agent, 'Read');
  const { state } = await exitOf(broken.agent, 'Read', { maxTurns: 2, context: { reader: 'R' } });
  const restored = await RunState.fromString(broken.agent, state.toString());
  assert.equal(restored.toString(), state.toString());
  assert.deepEqual(restored.history, state.history);

  const { result, report } = await exitOf(broken.agent, restored, { maxTurns: 5 });
  assert.deepEqual([result.finalOutput, result.runContext.context], ['The end.', { reader: 'R' }]);
  assert.deepEqual(broken.server.requests, whole.server.requests);
  assert.deepEqual(result.history, unbroken.result.history);
  assert.deepEqual([report.usage, result.usage.totalTokens], [unbroken.report.usage, 90]);
  assert.equal(broken.read.seen.length, 4);
});

testBothWays('maxTurns on a resumption is a total, and without one the old limit holds', async (exitOf) => {
  const { server, agent } = pager(Infinity);
  const { state } = await exitOf(agent, 'Read', { maxTurns: 2 });
  assert.equal((await exitOf(agent, state)).error.message, 'Max turns (2) exceeded');
  assert.equal(server.requests.length, 2);
  assert.equal((await exitOf(agent, state, { maxTurns: 5 })).error.message, 'Max turns (5) exceeded');
  assert.equal(server.requests.length, 5);
});

testBothWays("a run goes on after a provider's failure, and a finished one makes no more calls", async (exitOf) => {
  const [server, read] = [scriptedChat([call('read'), fail(400, 'No'), say('The end.')]), spyTool('read')];
  const agent = agentOn(server, [read]);
  const { state } = await exitOf(agent, 'Read');
  for (const _time of [1, 2]) assert.equal((await exitOf(agent, state)).result.finalOutput, 'The end.');
  assert.deepEqual([server.requests.length, read.seen.length], [3, 1]);
});

testBothWays('the history of a run cut in the middle of its calls is valid input', async (exitOf) => {
  const server = scriptedChat([calls([['read'], ['pay']]), say('Fine.')]);
  const pay = spyTool('pay', never, { timeoutMs: 5, timeoutBehavior: 'raise_exception' });
  const agent = agentOn(server, [spyTool('read', never), pay]);
  const { state } = await exitOf(agent, 'Go');
  assert.equal((await exitOf(agent, [...state.history, user('And now?')])).result.finalOutput, 'Fine.');
  const sent = server.requests[1].messages.map((message) => message.tool_call_id ?? message.role);
  assert.deepEqual(sent, ['user', 'assistant', 'call_1_0', 'call_1_1', 'user']);
});

test('one state cannot be run twice at once', async () => {
  const { agent, read } = pager(2);
  const { state } = await exitOf(agent, 'Read', { maxTurns: 1 });
  const going = run(agent, state, { maxTurns: 5 });
  await assert.rejects(run(agent, state, { maxTurns: 5 }), UserError);
  await going;
  assert.equal(read.seen.length, 2);
});

test('a corrupt state is a UserError that names the cause and the cure', async () => {
  const { agent, server } = pager(9);
  const text = (await exitOf(agent, 'Read', { maxTurns: 2 })).state.toString();
  const saved = JSON.parse(text);
  const changed = (members) => JSON.stringify({ ...saved, ...members });
  const corrupt = [
    [undefined, /text/],
    ['', /not complete JSON.*Pass the whole text/],
    [text.slice(0, -20), /not complete JSON/],
    ['null', /format/],
    ['{"$schemaVersion":"1.22"}', /@openai\/agents/],
    [changed({ version: saved.version + 1 }), /Upgrade flyball/],
    [changed({ version: '1' }), /version/],
    [changed({ run: 9 }), /damaged/],
    [changed({ decisions: 'none' }), /damaged/],
    [changed({ records: [] }), /damaged.*start a new run/],
    [changed({ records: saved.records.slice(1) }), /damaged/],
    [changed({ records: saved.records.filter(([type]) => type !== 'reply') }), /damaged/],
    [changed({ records: [...saved.records, ['unheard of', 0, 0, null]] }), /damaged/],
    [text.replace('"records":[', `"records":[${'['.repeat(200_000)}${']'.repeat(200_000)},`), /state/],
  ];
  for (const [given, cause] of corrupt) {
    await assert.rejects(RunState.fromString(agent, given), { name: 'UserError', message: cause });
  }
  await assert.rejects(RunState.fromString(agent.clone({ name: 'Other' }), text), /Clerk/);
  assert.equal(server.requests.length, 2);
});

/** Each copy of `value` that has one member, at any depth, replaced by `wrong`. */
function* withOneMember(value, wrong) {
  if (!value || typeof value !== 'object') return;
  for (const key of Object.keys(value)) {
    for (const member of [wrong, ...withOneMember(value[key], wrong)]) {
      yield Object.assign(Array.isArray(value) ? [] : {}, value, { [key]: member });
    }
  }
}

test('a state with any one member damaged either works or gives an error of ours, and never traps', async () => {
  const agent = agentOn(
    scriptedChat((number) => (number === 1 ? call('read') : say('The end.'))),
    [spyTool('read')],
  );
  const saved = (await exitOf(agent, 'Read')).state.toJSON();
  const stopped = {
    ...saved,
    records: saved.records.slice(
      0,
      saved.records.findIndex(([type]) => type === 'gather'),
    ),
  };
  let refused = 0;
  for (const wrong of [null, 1, 2 ** 32, 2 ** 63, 'x', []]) {
    for (const damaged of [...withOneMember(saved, wrong), ...withOneMember(stopped, wrong)]) {
      try {
        const result = await run(agent, await RunState.fromString(agent, JSON.stringify(damaged)), { maxTurns: 3 });
        assert.ok(result.history && result.newItems && result.rawResponses && result.state.timeline);
      } catch (error) {
        assert.ok(error instanceof AgentsError && error.name !== 'SystemError', `${error}: ${JSON.stringify(damaged)}`);
        refused++;
      }
    }
  }
  assert.ok(refused > 100);
});

test('the state of a run whose input was refused goes on only with new input', async () => {
  for (const input of [42, [{ role: 'user', content: 1n }]]) {
    const server = scriptedChat([say('Hello')]);
    const agent = agentOn(server);
    const { state } = await exitOf(agent, input);
    const { error } = await exitOf(agent, state);
    assert.deepEqual([error instanceof UserError, server.requests], [true, []]);
    assert.match(error.message, /has no input/);
    state.addInput('Hi');
    assert.equal((await run(agent, state)).finalOutput, 'Hello');
  }
});

test('an empty input is an input, so its run goes on once a wrong option is mended', async () => {
  const agent = agentOn(scriptedChat([say('Hello')]), [], { instructions: 'Greet.' });
  const { state } = await exitOf(agent, [], { maxTurns: -1 });
  assert.equal((await run(agent, state)).finalOutput, 'Hello');
});
