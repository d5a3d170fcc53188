// The loop keeps what it knows of an agent from turn to turn and from run to run. None of that may go stale or cross over.
import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { test } from 'node:test';
import { handoff, openaiChat, run } from 'flyball';
import { agentOn, pause, spyTool } from './support/agents.mjs';
import { call, calls, say, scriptedChat, servedChat, toolResults } from './support/chat.mjs';
import { exitOf, testBothWays } from './support/runs.mjs';

const tripping = { name: 'never', execute: () => ({ tripwireTriggered: true }) };
const refusing = { name: 'no', run: () => ({ behavior: { type: 'rejectContent', message: 'No' } }) };
const format = { type: 'json_schema', name: 'any', strict: false, schema: { type: 'object' } };

for (const [change, read, expected] of [
  [(agent) => (agent.instructions = 'New'), ({ request }) => request.messages[0].content, 'New'],
  [(agent) => (agent.modelSettings = { topP: 1 }), ({ request }) => request.top_p, 1],
  [(agent) => (agent.modelSettings.topP = 1), ({ request }) => request.top_p, 1],
  [(agent) => (agent.modelSettings.reasoning.effort = 'high'), ({ request }) => request.reasoning_effort, 'high'],
  [(agent) => (agent.outputType = format), ({ request }) => request.response_format?.type, 'json_schema'],
  [(agent) => agent.tools.push(spyTool('third')), ({ request }) => request.tools.length, 3],
  [(agent) => agent.handoffs.push(agent.clone({ name: 'B' })), ({ request }) => request.tools.length, 3],
  [(agent) => (agent.tools[0].description = 'New'), ({ request }) => request.tools[0].function.description, 'New'],
  [(agent) => (agent.tools[1].needsApproval = async () => true), ({ report }) => report.reason, 'interrupted'],
  [(agent) => (agent.toolUseBehavior = { stopAtToolNames: ['pay'] }), ({ result }) => result.finalOutput, 'paid'],
  [(agent) => agent.toolUseBehavior.stopAtToolNames.push('pay'), ({ result }) => result.finalOutput, 'paid'],
  [(agent) => agent.tools[1].inputGuardrails.push(refusing), ({ request }) => toolResults(request)[1], 'No'],
  [(agent) => agent.tools[1].outputGuardrails.push(refusing), ({ request }) => toolResults(request)[1], 'No'],
  [(agent) => agent.outputGuardrails.push(tripping), ({ error }) => error?.name, 'OutputGuardrailTripwireTriggered'],
]) {
  for (const when of ['during a run', 'between runs']) {
    testBothWays(`${String(change).slice(11)} takes effect ${when}`, async (exitOf) => {
      const server = scriptedChat((number) => [say('{}'), call('first'), call('pay')][number % 3]);
      const first = spyTool('first', () => void (when === 'during a run' && change(agent)));
      const agent = agentOn(server, [first, spyTool('pay', () => 'paid')], {
        modelSettings: { reasoning: { effort: 'low' } },
        toolUseBehavior: { stopAtToolNames: [] },
      });
      if (when === 'between runs') {
        await exitOf(agent, 'Go');
        change(agent);
      }
      assert.equal(read({ ...(await exitOf(agent, 'Go')), request: server.requests.at(-1) }), expected);
    });
  }
}

testBothWays('a tool that breaks its agent fails the run, and its effect is known', async (exitOf) => {
  const agent = agentOn(scriptedChat([call('spoil')]), [spyTool('spoil', () => agent.tools.push(undefined))]);
  const { error, report } = await exitOf(agent, 'Go');
  assert.deepEqual([error.name, report.effects[0].status], ['TypeError', 'ok']);
});

testBothWays('an agent that a tool renames goes on', async (exitOf) => {
  const agent = agentOn(scriptedChat([call('rename'), say('Done')]), [spyTool('rename', () => (agent.name = 'New'))]);
  const { result } = await exitOf(agent, 'Go');
  assert.equal(result.finalOutput, 'Done');
  assert.equal(result.lastAgent, agent);
});

testBothWays('an agent can hand off to itself', async (exitOf) => {
  const agent = agentOn(scriptedChat([call('transfer_to_Clerk'), say('Again')]));
  agent.handoffs.push(agent);
  const { result, error } = await exitOf(agent, 'Go');
  assert.deepEqual([error, result.finalOutput], [undefined, 'Again']);
});

test('agents that differ only in their key each send their own, plain and streamed', async () => {
  const { model, requests } = scriptedChat(() => say('Hi'));
  const sent = [];
  const fetch = (url, init) => {
    sent.push(init.headers.authorization);
    init.headers.authorization = 'spoiled';
    return model.fetch(url, init);
  };
  const keys = ['one', 'two', 'two', 'one', undefined, 'one'];
  for (const [index, apiKey] of keys.entries()) {
    const agent = agentOn({ model: openaiChat('scripted', { baseURL: 'http://127.0.0.1/v1', apiKey, fetch }) });
    await (await run(agent, 'Go', { stream: index % 2 === 1 })).completed;
    assert.equal(Boolean(requests[index].stream), index % 2 === 1);
  }
  assert.deepEqual(
    sent,
    keys.map((key) => key && `Bearer ${key}`),
  );
});

testBothWays('callbacks keep their async context when one outside event ends every tool', async (exitOf) => {
  const [storage, seen, gate] = [new AsyncLocalStorage(), [], pause(20)];
  const serve = (user) => {
    const note = () => void seen.push([user, storage.getStore()]);
    // A thenable that calls back in the context of the gate, as a connection pool does.
    // biome-ignore lint/suspicious/noThenProperty: that is the case under test.
    const pooled = { then: (resolve) => storage.run('pool', () => gate.then(resolve)) };
    const tools = [spyTool('wait', () => pooled), spyTool('look', note)];
    const server = scriptedChat([calls([['wait'], ['look']]), call('look', { again: true }), say('Done')]);
    return exitOf(agentOn(server, tools), 'Go');
  };
  await Promise.all(['a', 'b', 'c'].map((user) => storage.run(user, serve, user)));
  assert.equal(seen.length, 6);
  for (const [user, store] of seen) assert.equal(store, user);
});

testBothWays('large requests that grow and shrink arrive whole through the platform fetch', async (exitOf, t) => {
  const server = await servedChat(t, [call('a'), call('b'), call('transfer_to_Next'), call('a'), say('Done')]);
  const [a, b] = ['a', 'b'].map((letter) => letter.repeat(50_000));
  const tools = [spyTool('a', () => a), spyTool('b', () => b)];
  const inputFilter = (data) => ({ ...data, preHandoffItems: data.preHandoffItems.slice(2), newItems: [] });
  const handoffs = [handoff(agentOn(server, tools, { name: 'Next' }), { inputFilter })];
  await exitOf(agentOn(server, tools, { handoffs }), 'Go');
  assert.deepEqual(server.requests.map(toolResults), [[], [a], [a, b], [b], [b, a]]);
});

testBothWays('an input filter that acts on one turn leaves the next its whole history', async (exitOf) => {
  const server = scriptedChat([call('work'), call('work', { again: true }), say('Done')]);
  const callModelInputFilter = ({ modelData }) =>
    server.requests.length === 1 ? { input: [{ role: 'user', content: 'Other' }] } : modelData;
  await exitOf(agentOn(server, [spyTool('work')]), 'Go', { callModelInputFilter });
  const seen = server.requests.map(({ messages }) => `${messages[0].content} ${messages.length}`);
  assert.deepEqual(seen, ['Go 1', 'Other 1', 'Go 5']);
});

test("a plain reply's head and first chunk each put off the stall timeout", async (t) => {
  let now = 0;
  t.mock.timers.enable({ apis: ['setTimeout'] });
  t.mock.method(performance, 'now', () => now);
  const pass = async (ms) => {
    await new Promise(setImmediate);
    now += ms;
    t.mock.timers.tick(ms);
  };
  async function* slowly(text, lastGap) {
    await pass(800);
    yield text.slice(0, 9);
    await pass(lastGap);
    yield text.slice(9);
  }
  const outcomeAfter = (lastGap) => {
    const reply = async (...request) => {
      await pass(800);
      return { chunks: slowly(say('Done')(...request).chunks[0], lastGap) };
    };
    const agent = agentOn(scriptedChat([reply]), [], { modelSettings: { stallTimeoutMs: 1000 } });
    return run(agent, 'Go').then(({ finalOutput }) => finalOutput, String);
  };
  assert.equal(await outcomeAfter(800), 'Done');
  assert.match(await outcomeAfter(1200), /timed out after 1000ms without a byte/);
});

test('runs of one agent at once send what each would send alone', async () => {
  const variants = [
    {},
    { stream: true },
    { maxTurns: 2, wrapUp: true },
    { maxTurns: 3, warnModel: true, wrapUp: true, stream: true },
    { limits: { tokens: 3000 } },
    { limits: { tokens: 9000 }, context: 'Other instructions' },
  ];
  const sentBy = async (numbers) => {
    const server = scriptedChat(() => (request) => {
      const turn = toolResults(request).length;
      const reply = [call('look', { turn }), call('transfer_to_Desk'), call('look', { turn })][turn];
      return (request.tool_choice === 'none' || !reply ? say('Done') : reply)(request, turn);
    });
    const tools = [spyTool('look', () => 'seen')];
    const instructions = ({ context }) => (typeof context === 'string' ? context : 'Usual instructions');
    // A name of its own keeps it from what the loop knows of the other agents.
    const name = `Clerk ${numbers}`;
    const handoffs = [agentOn(server, tools, { name: 'Desk' })];
    const agent = agentOn(server, tools, { name, instructions, handoffs, modelSettings: { toolChoice: 'required' } });
    await Promise.all(numbers.map((number) => exitOf(agent, `Run ${number}`, variants[number])));
    const isOf = (number) => (request) => request.messages.some(({ content }) => content === `Run ${number}`);
    return numbers.map((number) => server.requests.filter(isOf(number)));
  };
  const alone = [];
  for (const number of variants.keys()) alone.push(...(await sentBy([number])));
  assert.deepEqual(
    alone.map((requests) => requests.length),
    [4, 4, 2, 3, 4, 4],
  );
  assert.deepEqual(await sentBy([...variants.keys()]), alone);
});
