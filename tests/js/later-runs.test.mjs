// A run reuses what an earlier one made of the same agent. Whatever differs between the two must still count.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, openaiChat, Runner, run } from 'flyball';
import { agentOn, pause, spyTool } from './support/agents.mjs';
import { call, say, scriptedChat } from './support/chat.mjs';

const tripping = { name: 'never', execute: () => ({ tripwireTriggered: true }) };
const failureOf = (promise) => promise.then(assert.fail, (error) => error);
const answering = () => scriptedChat(() => say('{}'));

test("each runner's settings, guardrails, listeners and model apply to an agent that they share", async () => {
  const [server, other] = [answering(), answering()];
  const agent = new Agent({ name: 'Clerk' });
  const usual = () => new Runner({ model: server.model }).run(agent, 'Go');
  const after = async (config, prepare) => {
    await usual();
    const runner = new Runner({ model: server.model, ...config });
    prepare?.(runner);
    return runner.run(agent, 'Go');
  };
  await after({ modelSettings: { topP: 1 } });
  await usual();
  assert.deepEqual(
    server.requests.map((request) => request.top_p),
    [undefined, 1, undefined],
  );
  assert.equal((await failureOf(after({ inputGuardrails: [tripping] }))).name, 'InputGuardrailTripwireTriggered');
  assert.equal((await failureOf(after({ outputGuardrails: [tripping] }))).name, 'OutputGuardrailTripwireTriggered');
  assert.match((await failureOf(after({ limits: { costUsd: 1 } }))).message, /has no price/);
  const heard = [];
  await after({}, (runner) => runner.on('agent_start', () => heard.push('start')));
  await after({ model: other.model });
  assert.deepEqual([heard, other.requests.length], [['start'], 1]);
});

test("a runner's handoff filter applies to an agent that ran without one", async () => {
  const server = scriptedChat((number) => [say('Done'), call('transfer_to_Next')][number % 2]);
  const agent = agentOn(server, [], { handoffs: [agentOn(server, [], { name: 'Next' })] });
  await run(agent, 'Go');
  await new Runner({ handoffInputFilter: (data) => ({ ...data, inputHistory: 'Filtered' }) }).run(agent, 'Go');
  assert.equal(server.requests.at(-1).messages[0].content, 'Filtered');
});

test('a key or a base URL that changes in the environment is used by the next run', async (t) => {
  const [{ model }, sent, { env }] = [answering(), [], process];
  t.after(() => Object.assign(process, { env }));
  const fetch = (url, init) => {
    sent.push(`${url} ${init.headers.authorization}`);
    return model.fetch(url, init);
  };
  const agent = agentOn({ model: openaiChat('scripted', { fetch }) });
  for (const [port, key] of ['1 one', '1 two', '2 two'].map((pair) => pair.split(' '))) {
    process.env = { OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`, OPENAI_API_KEY: key };
    await run(agent, 'Go');
  }
  assert.deepEqual(sent, [
    'http://127.0.0.1:1/v1/chat/completions Bearer one',
    'http://127.0.0.1:1/v1/chat/completions Bearer two',
    'http://127.0.0.1:2/v1/chat/completions Bearer two',
  ]);
});

test('a price, a hosted tool and an output type that are edited in place count in the next run', async () => {
  const server = answering();
  const model = { ...server.model, price: { input: 1, output: 1 } };
  const hosted = { type: 'hosted_tool', name: 'search', providerData: { type: 'search', depth: 1 } };
  const outputType = { type: 'json_schema', name: 'old', strict: false, schema: { type: 'object' } };
  const agent = agentOn({ model }, [hosted], { outputType });
  const { costUsd } = (await run(agent, 'Go')).report;
  Object.assign(model.price, { input: 2, output: 2 });
  assert.equal((await run(agent, 'Go')).report.costUsd, 2 * costUsd);
  hosted.providerData.depth = 2;
  await run(agent, 'Go');
  assert.equal(server.requests.at(-1).tools[0].depth, 2);
  outputType.name = 'new';
  await run(agent, 'Go');
  assert.equal(server.requests.at(-1).response_format.json_schema.name, 'new');
});

test('a guardrail that is swapped, or moved ahead of the model, counts in the next run', async () => {
  const server = answering();
  const slow = { name: 'slow', execute: () => pause(5).then(tripping.execute) };
  const agent = agentOn(server, [], { inputGuardrails: [{ name: 'fine', execute: () => ({}) }] });
  await run(agent, 'Go');
  agent.inputGuardrails[0] = slow;
  await failureOf(run(agent, 'Go'));
  slow.runInParallel = false;
  await failureOf(run(agent, 'Go'));
  assert.equal(server.requests.length, 2);
});

test('an agent still runs after many others have pushed it out of the loop', async () => {
  const server = scriptedChat((number) => (number === 42 ? call('pay') : say('Done')));
  const pay = spyTool('pay');
  const agent = agentOn(server, [pay], { instructions: 'Mine' });
  await run(agent, 'Go');
  for (let other = 0; other < 40; other++) await run(agentOn(server, [], { instructions: `Other ${other}` }), 'Go');
  const { report } = await run(agent, 'Go');
  assert.deepEqual([server.requests.at(-1).messages[0].content, report.toolCalls], ['Mine', 1]);
});
