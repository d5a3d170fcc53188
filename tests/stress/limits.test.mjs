// Far more than each stated limit allows, in a process whose heap and wasm memory are capped.
import assert from 'node:assert/strict';
import { RunState, run } from 'flyball';
import { chatResponse } from 'flyball/ai-sdk';
import { graph } from 'flyball/flows';
import { keyProxy } from 'flyball/proxy';
import { call, delta } from '../js/support/chat.mjs';
import { agentOf, greeter, hello, thenEcho, toolOf } from './support/instant.mjs';
import { MB, scene } from './support/scene.mjs';

const CAPS = { heap: 64 * MB, wasm: 64 * MB };
const JSON_TYPE = { 'content-type': 'application/json' };
const PIECE = 'x'.repeat(MB / 16);
const callDelta = (index, text) =>
  delta({ tool_calls: [{ index, id: `call_${index}`, function: { name: 'read', arguments: text } }] });

/** Replies that never end. `next` gives each chunk after `opening`, and no more than `mostMB` may be asked for. */
const REPLIES = {
  'a body': { headers: JSON_TYPE, opening: '{"choices":[{"message":{"content":"', next: () => PIECE, mostMB: 16 },
  'an event': { opening: 'data: {"choices":[{"delta":{"content":"', next: () => PIECE, mostMB: 16 },
  'an event of many lines': { next: () => 'data: x\n'.repeat(8192), mostMB: 64 },
  'an answer': { next: () => delta({ content: PIECE }), mostMB: 32 },
  reasoning: { next: () => delta({ reasoning: PIECE }), mostMB: 32 },
  "a call's arguments": { next: () => callDelta(0, PIECE), mostMB: 32 },
  'a stream of comments': { next: () => `: ${PIECE}\n\n`, mostMB: 128 },
  'a list of calls': { next: (index) => callDelta(index, '{}'), mostMB: 1, message: /1,?000/ },
  'the body of an error': { status: 400, headers: JSON_TYPE, next: () => PIECE, mostMB: 1, message: /400/ },
};

for (const [what, { opening = '', next, mostMB, message = /limit|MiB/, ...head }] of Object.entries(REPLIES)) {
  scene(`${what} without end is refused at its limit`, { ...CAPS, wasm: 128 * MB }, async () => {
    let sent = 0;
    function* chunks() {
      yield opening;
      for (let index = 0; ; index++) {
        const chunk = next(index);
        sent += chunk.length;
        yield chunk;
      }
    }
    const agent = agentOf(() => () => ({ ...head, chunks: chunks() }), toolOf('read', assert.fail));
    const result = await run(agent, 'Go', { stream: true });
    const read = async () => {
      for await (const _event of result);
    };
    await assert.rejects(read, { name: /^Model(Provider|Behavior)Error$/, message });
    assert.ok(sent <= (mostMB + 1) * MB, `${sent} bytes were read.`);
    assert.deepEqual([result.report.reason, result.report.toolCalls, await hello()], ['error', 0, 'Hello']);
  });
}

scene("a `Model` object's answer without end is refused at its limit", { ...CAPS, wasm: 128 * MB }, async () => {
  async function* getStreamedResponse() {
    while (true) yield { type: 'output_text_delta', delta: PIECE };
  }
  const result = await run(greeter.clone({ model: { getResponse: assert.fail, getStreamedResponse } }), 'Go', {
    stream: true,
  });
  await assert.rejects(result.completed, { name: 'ModelBehaviorError', message: /32 MiB/ });
  assert.ok(result.report.usage.outputTokens > 1_000_000);
});

const wholeReply = (text) => agentOf(() => () => ({ chunks: [text] }));
const once = { modelSettings: { retry: { maxRetries: 0 } } };
const nest = (depth) => Array.from({ length: depth }).reduce((inner) => ({ inner }), {});

scene('a reply of 100 MB in one chunk is refused', CAPS, async () => {
  await assert.rejects(run(wholeReply(Buffer.alloc(100 * MB, '{')), 'Go'), { message: /limit|MiB/ });
});

scene('a reply of 200,000 calls is refused', CAPS, async () => {
  const one = '{"function":{"name":"read","arguments":"{}"}}';
  const body = `{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[${Array(200_000).fill(one)}]}}]}`;
  await assert.rejects(run(wholeReply(body), 'Go'), { message: /1,?000|million/ });
});

scene('a reply just under its limit, all of it small values, is no trap', { ...CAPS, wasm: 128 * MB }, async () => {
  const error = await run(wholeReply(`{"choices":[${'0,'.repeat(7.9 * MB)}0]}`).clone(once), 'Go').catch((it) => it);
  assert.equal(error.name, 'ModelProviderError', error.message);
});

scene('deep nesting is refused wherever it comes from', CAPS, async () => {
  const brackets = '['.repeat(4 * MB);
  await assert.rejects(run(wholeReply(brackets).clone(once), 'Go'), { name: 'ModelProviderError' });
  const asked = await run(agentOf(thenEcho(call('read', brackets)), toolOf('read', assert.fail)), 'Go');
  assert.match(asked.finalOutput, /nest|deep/);
  const refusal = { name: 'UserError' };
  for (const depth of [200, 100_000]) {
    await assert.rejects(run(greeter, [{ role: 'user', content: 'Hi', providerData: nest(depth) }]), refusal);
    const flow = graph({ start: 'idle', nodes: { idle: assert.fail }, edges: {} });
    await assert.rejects(flow.run(nest(depth)), refusal);
    const saved = (await run(greeter, 'Hi')).state.toString();
    const deep = saved.replace('"records":[', `$&${'['.repeat(depth)}${']'.repeat(depth)},`);
    await assert.rejects(RunState.fromString(greeter, deep), refusal);
  }
});

scene('an agent that calls itself stops 64 levels down', CAPS, async () => {
  const agent = agentOf(() => call('again', { input: 'Go' }));
  agent.tools.push(agent.asTool({ toolName: 'again', toolDescription: 'Starts over.' }));
  await assert.rejects(run(agent, 'Go', { maxTurns: null }), { name: 'LimitExceededError', limit: 'depth' });
});

const HANDLERS = {
  keyProxy: keyProxy({ protocol: 'chat', models: ['a'], authorize: () => true, apiKey: 'unused', fetch: assert.fail }),
  chatResponse: (request) => chatResponse(greeter, request),
};

for (const [name, handle] of Object.entries(HANDLERS)) {
  scene(`${name} refuses a request without end`, CAPS, async () => {
    let sent = 0;
    const pull = (controller) => {
      sent++;
      controller.enqueue(Buffer.alloc(MB, ' '));
    };
    const init = { method: 'POST', headers: JSON_TYPE, body: new ReadableStream({ pull }), duplex: 'half' };
    assert.equal((await handle(new Request('http://127.0.0.1/chat/completions', init))).status, 413);
    assert.ok(sent <= 8, `${sent} MB were read.`);
  });
}
