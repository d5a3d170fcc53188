// A run reuses what an earlier one made of the same agent. Whatever differs between the two must still count.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { Agent, openaiChat, RunContext, Runner, run, Usage } from 'flyball';
import { agentOn, pause, spyTool } from './support/agents.mjs';
import { call, KEY, say, scriptedChat } from './support/chat.mjs';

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

test('the lines right after a call of `run` come before its first turn', async () => {
  const server = answering();
  const [agent, runner, heard] = [agentOn(server), new Runner(), []];
  await runner.run(agent, 'Go');
  const stopping = new AbortController();
  const stopped = [AbortSignal.abort(), stopping.signal].map((signal) =>
    failureOf(runner.run(agent, 'Go', { signal })),
  );
  stopping.abort();
  for (const { report } of await Promise.all(stopped)) assert.deepEqual([report.reason, report.turns], ['aborted', 0]);

  const input = [{ role: 'user', content: 'Go' }];
  const running = runner.run(agent, input);
  input.push({ role: 'user', content: 'Too late' });
  agent.instructions = 'New';
  runner.on('agent_start', () => heard.push('start'));
  await running;
  assert.deepEqual([heard, server.requests.at(-1).messages.map(({ content }) => content)], [['start'], ['New', 'Go']]);
});

test('a tool that is swapped for one that looks alike, and a setting that is cancelled, count in the next run', async () => {
  const server = scriptedChat((number) => [say('Done'), call('look')][number % 2]);
  const { invoke: _, ...looks } = spyTool('look');
  class Lookup {
    #tenant;
    constructor(tenant) {
      Object.assign(this, looks);
      this.#tenant = tenant;
    }
    invoke() {
      return this.#tenant;
    }
  }
  const [agent, runner] = [agentOn(server, [new Lookup('first')]), new Runner({ modelSettings: { topP: 1 } })];
  agent.modelSettings.temperature = 0;
  await runner.run(agent, 'Go');
  agent.tools[0] = new Lookup('second');
  await runner.run(agent, 'Go');
  assert.equal(server.requests.at(-1).messages.at(-1).content, 'second');
  agent.modelSettings.topP = undefined;
  await runner.run(agent, 'Go');
  assert.equal(server.requests.at(-1).top_p, undefined);
});

test("a tool's details show no key while another request waits to go out", async () => {
  const [inner, shown] = [agentOn(answering()), []];
  const look = spyTool('look', async (_args, _context, details) => {
    const nested = run(inner, 'Go', { details });
    for (let tick = 0; tick < 9; tick++) shown.push(await inspect(details, { depth: null }));
    await nested;
  });
  const onStep = () => shown.push(inspect(look.seen, { depth: null }));
  await run(agentOn(scriptedChat([call('look'), say('Done')]), [look]), 'Go', { observers: [{ onStep }] });
  assert.ok(shown.some((text) => text.includes('idempotencyKey')) && !shown.some((text) => text.includes(KEY)));
});

test("a usage of the caller's hears of each request, and may abort the run", async () => {
  const [context, stopping] = [new RunContext(), new AbortController()];
  context.usage = new (class extends Usage {
    add(more) {
      super.add(more);
      stopping.abort();
    }
  })();
  const pay = spyTool('pay');
  const [stopped, other] = await Promise.all([
    failureOf(run(agentOn(scriptedChat([call('pay')]), [pay]), 'Go', { context, signal: stopping.signal })),
    run(agentOn(scriptedChat([call('wait'), say('Done')]), [spyTool('wait', () => pause(20))]), 'Go'),
  ]);
  assert.deepEqual([stopped.name, context.usage.requests, pay.seen, other.finalOutput], ['AbortError', 1, [], 'Done']);
});
