import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText } from 'ai';
import { MockLanguageModelV3, MockLanguageModelV4 } from 'ai/test';
import * as flyball from 'flyball';
import { aisdk } from 'flyball/ai-sdk';
import { z } from 'zod';
import { until } from './support/loopback.mjs';
import { chatProvider, sse } from './support/provider.mjs';

const { Agent, RunState, run, tool } = flyball;
const PIXEL = 'iVBORw0KGgo=';
const weather = (options) =>
  tool({
    name: 'weather',
    description: 'Now.',
    parameters: z.object({ city: z.string() }),
    execute: ({ city }) => `Rain in ${city}`,
    ...options,
  });

async function finished(agent, input, options) {
  const result = await run(agent, input, options);
  await result.completed;
  return result;
}

for (const stream of [false, true]) {
  describe(`the OpenAI provider, ${stream ? 'streamed' : 'plain'}`, () => {
    async function setUp(t, replies, config, options) {
      const { baseURL, requests } = await chatProvider(t, (_body, count) => replies[count - 1]);
      const model = aisdk(createOpenAI({ baseURL, apiKey: 'none' }).chat('small'), options);
      const agent = new Agent({ name: 'A', model, ...config });
      return { requests, go: (more) => finished(agent, 'Go', { stream, ...more }) };
    }

    test('runs a tool, and counts tokens and cost', async (t) => {
      const modelSettings = {
        temperature: 0,
        toolChoice: 'weather',
        providerData: { providerOptions: { openai: { user: 'u1' } } },
      };
      const config = { instructions: 'Be brief.', tools: [weather()], modelSettings };
      const replies = [{ call: ['weather', { city: 'Oslo' }] }, { text: 'Wet.' }];
      const { requests, go } = await setUp(t, replies, config, { price: { input: 1000, output: 2000 } });
      const { finalOutput, report, lastResponseId } = await go();
      assert.deepEqual([finalOutput, lastResponseId, report.costUsd], ['Wet.', 'reply-2', 0.04]);
      assert.deepEqual([report.usage.totalTokens, report.usage.cachedTokens, report.usage.estimated], [30, 8, false]);
      const [first, second] = requests.map(({ body }) => body);
      assert.deepEqual([first.temperature, first.user, first.tool_choice.function.name], [0, 'u1', 'weather']);
      assert.equal(first.tools[0].function.strict, true);
      assert.deepEqual(
        second.messages.map(({ role }) => role),
        ['system', 'user', 'assistant', 'tool'],
      );
      assert.deepEqual(second.messages[3], { role: 'tool', tool_call_id: 'call_1', content: 'Rain in Oslo' });
    });

    test("sends a late approval's result straight after its call", async (t) => {
      const replies = [{ call: ['weather', { city: 'Oslo' }] }, { text: 'Wait.' }, { text: 'Wet.' }, { text: 'Bye.' }];
      const { requests, go } = await setUp(t, replies, { tools: [weather({ needsApproval: true })] });
      const session = new flyball.MemorySession();
      const { state, interruptions, lastAgent } = await go({ session });
      await go({ session });
      state.approve(interruptions[0]);
      await finished(lastAgent, state, { stream, session });
      await go({ session });
      const roles = requests[3].body.messages.map(({ role }) => role);
      assert.deepEqual(roles, ['user', 'assistant', 'tool', 'user', 'assistant', 'user']);
    });

    test('gives typed output', async (t) => {
      const { requests, go } = await setUp(t, [{ text: '{"wet":true}' }], {
        outputType: z.object({ wet: z.boolean() }),
      });
      assert.deepEqual((await go()).finalOutput, { wet: true });
      assert.deepEqual(requests[0].body.response_format.json_schema.schema.required, ['wet']);
    });

    test('never passes a cut or filtered reply as an answer', async (t) => {
      for (const [reply, type] of [
        [{ text: 'It is', finish: 'length' }, flyball.OutputTruncatedError],
        [{ finish: 'length' }, flyball.OutputTruncatedError],
        [{ text: 'It is', call: ['weather', { city: 'Oslo' }], finish: 'content_filter' }, flyball.ModelRefusalError],
      ]) {
        const { go } = await setUp(t, [reply], { tools: [weather({ execute: assert.fail })] });
        await assert.rejects(go(), (error) => error instanceof type && error.report.toolCalls === 0);
      }
    });

    test("retries an overloaded server, and lets a budget lower the caller's output limit", async (t) => {
      const modelSettings = { providerData: { maxOutputTokens: 9999 } };
      const { requests, go } = await setUp(t, [{ status: 503, text: 'Busy' }, { text: 'Hi' }], { modelSettings });
      assert.equal((await go({ limits: { tokens: 500 } })).report.turns, 1);
      assert.ok(requests[1].body.max_tokens < 500);
    });

    if (!stream) return;

    test('fails on a stream that closes with no finish, and keeps its text', async (t) => {
      const { go } = await setUp(t, [{ text: 'It is', finish: null }]);
      const error = await go().then(assert.fail, (thrown) => thrown);
      assert.equal(error.report.reason, 'error');
      assert.deepEqual(
        [error.state.history[1].status, error.state.history[1].content[0].text],
        ['incomplete', 'It is'],
      );
    });

    test('closes the connection on an abort', async (t) => {
      const { requests, go } = await setUp(t, [{ text: 'It is', finish: 'never' }]);
      const controller = new AbortController();
      const ended = go({ signal: controller.signal });
      await until('the request arrives', () => requests.length);
      controller.abort();
      assert.ok((await ended).cancelled);
      await until('it is cut', () => requests[0].wasCut);
    });
  });
}

function claude(replies) {
  const bodies = [];
  const fetch = async (_url, { body }) => {
    const [stop_reason, ...blocks] = replies[bodies.push(JSON.parse(body)) - 1];
    const events = blocks.flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]);
    const start = { type: 'message_start', message: { id: 'msg_1', role: 'assistant', usage: { input_tokens: 9 } } };
    const end = { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 3 } };
    return new Response(sse([start, ...events, end, { type: 'message_stop' }]));
  };
  return { bodies, model: aisdk(createAnthropic({ apiKey: 'none', fetch })('claude-sonnet-4-5')) };
}

const SAYS_WET = [
  'end_turn',
  [
    { type: 'text', text: '' },
    { type: 'text_delta', text: 'Wet.' },
  ],
];
const THINKS_AND_CALLS = [
  'tool_use',
  [
    { type: 'thinking', thinking: '' },
    { type: 'thinking_delta', thinking: 'Look it up.' },
    { type: 'signature_delta', signature: 'signed' },
  ],
  [
    { type: 'server_tool_use', id: 'srv_1', name: 'web_search', input: {} },
    { type: 'input_json_delta', partial_json: '{"query":"Oslo"}' },
  ],
  [
    {
      type: 'web_search_tool_result',
      tool_use_id: 'srv_1',
      content: [{ type: 'web_search_result', url: 'https://a.test', title: 'A', encrypted_content: 'sealed' }],
    },
  ],
  [
    { type: 'tool_use', id: 'toolu_1', name: 'weather', input: {} },
    { type: 'input_json_delta', partial_json: '{"city":"Oslo"}' },
  ],
];
const SEARCH = { type: 'hosted_tool', name: 'web_search', providerData: { id: 'anthropic.web_search_20250305' } };

test('the Anthropic provider gets back its signed reasoning and its own search, also from a saved state', async () => {
  const { bodies, model } = claude([THINKS_AND_CALLS, SAYS_WET]);
  const execute = () => ({ type: 'image', image: { data: PIXEL, mediaType: 'image/png' } });
  const agent = new Agent({ name: 'A', model, tools: [weather({ needsApproval: true, execute }), SEARCH] });
  const input = [{ role: 'user', content: [{ type: 'input_image', image: `data:image/png;base64,${PIXEL}` }] }];
  const state = await RunState.fromString(agent, (await finished(agent, input, { stream: true })).state.toString());
  state.approve(state.getInterruptions()[0]);
  assert.equal((await finished(agent, state, { stream: true })).finalOutput, 'Wet.');
  const [asked, said, answered] = bodies[1].messages.map(({ content }) => content);
  const source = { type: 'base64', media_type: 'image/png', data: PIXEL };
  assert.deepEqual([asked[0].source, answered[0].content[0].source], [source, source]);
  assert.deepEqual(
    said.map(({ type }) => type),
    ['thinking', 'server_tool_use', 'web_search_tool_result', 'tool_use'],
  );
  assert.deepEqual([said[0].signature, said[2].content[0].encrypted_content], ['signed', 'sealed']);
});

test("an AI SDK model's history can go on with each built-in protocol", async () => {
  const { model } = claude([THINKS_AND_CALLS, SAYS_WET]);
  const { history } = await finished(new Agent({ name: 'A', model, tools: [weather(), SEARCH] }), 'Go', {
    stream: true,
  });
  for (const protocol of [flyball.openaiChat, flyball.openaiResponses, flyball.anthropic, flyball.gemini]) {
    let sent;
    const fetch = async (_url, { body }) => {
      sent = body;
      return new Response('{}', { status: 400 });
    };
    const next = new Agent({ name: 'B', model: protocol('m', { apiKey: 'none', fetch }) });
    await assert.rejects(run(next, [...history, { role: 'user', content: 'And?' }]), flyball.ModelProviderError);
    assert.match(sent, /Rain in Oslo/);
    assert.doesNotMatch(sent, /aiSdk/);
  }
});

const reply = (text, more) => ({
  content: [{ type: 'text', text }],
  finishReason: { unified: 'stop', raw: 'stop' },
  usage: { inputTokens: {}, outputTokens: {} },
  warnings: [],
  ...more,
});

test('models of the earlier specifications work, and get files as the SDK itself gives them', async () => {
  const image = 'https://a.test/cat.png';
  for (const Mock of [MockLanguageModelV3, MockLanguageModelV4]) {
    const mock = new Mock({ doGenerate: reply('A cat.'), supportedUrls: { '*/*': [/./] } });
    const result = await run(new Agent({ name: 'A', model: aisdk(mock) }), [
      { role: 'user', content: [{ type: 'input_image', image }] },
    ]);
    assert.ok(result.finalOutput === 'A cat.' && result.report.usage.estimated && result.report.usage.totalTokens > 0);
    await generateText({
      model: mock,
      messages: [{ role: 'user', content: [{ type: 'file', mediaType: 'image/*', data: new URL(image) }] }],
    });
    const [ours, theirs] = mock.doGenerateCalls.map(({ prompt }) => JSON.stringify(prompt[0].content[0].data));
    assert.equal(ours, theirs);
  }
  const doGenerate = async () => reply('It is', { finishReason: 'length', usage: { inputTokens: 3, outputTokens: 2 } });
  const v2 = { specificationVersion: 'v2', provider: 'old', modelId: 'm', doGenerate, doStream() {} };
  await assert.rejects(
    run(new Agent({ name: 'A', model: aisdk(v2) }), 'Go'),
    (error) => error instanceof flyball.OutputTruncatedError && error.report.usage.totalTokens === 5,
  );
});

test('typed output is read from the text that the provider picked', async () => {
  const mock = new MockLanguageModelV4({ doGenerate: reply('Draft. {"n":1}', { structuredOutputText: '{"n":1}' }) });
  const agent = new Agent({ name: 'A', model: aisdk(mock), outputType: z.object({ n: z.number() }) });
  assert.deepEqual((await run(agent, 'Go')).finalOutput, { n: 1 });
});

test('a setting is never dropped in silence', async (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  const model = aisdk(
    new MockLanguageModelV4({ doGenerate: reply('Hi', { warnings: [{ type: 'unsupported', feature: 'topP' }] }) }),
  );
  await assert.rejects(
    run(new Agent({ name: 'A', model, modelSettings: { store: false } }), 'Go'),
    /`store`.*providerOptions/,
  );
  for (const input of ['Once', 'Twice']) await run(new Agent({ name: 'A', model, modelSettings: { topP: 1 } }), input);
  assert.deepEqual(
    warn.mock.calls.map(({ arguments: [text] }) => /topP/.test(text)),
    [true],
  );
  assert.throws(() => aisdk('openai/gpt-5'), /gateway\(/);
});

describe('replies that the SDK smooths over', () => {
  const KEY = 'sk-secret-0123456789';
  const claudeSays = (text, reason = 'end_turn', usage = {}) => {
    const counts = { input_tokens: 10, output_tokens: 5, ...usage };
    return Response.json({
      type: 'message',
      id: 'm',
      content: [{ type: 'text', text }],
      stop_reason: reason,
      usage: counts,
    });
  };
  const refusing = (status, code, message) => () => Response.json({ error: { code, message } }, { status });

  /** The run's result or error, and the bodies that were sent. */
  async function exitOn(provider, respond, { price, modelSettings, ...options } = {}) {
    const bodies = [];
    const fetch = async (_url, { body }) => respond(bodies.push(JSON.parse(body)));
    const settings = { baseURL: 'http://127.0.0.1/v1', apiKey: KEY, fetch };
    const model =
      provider === 'openai' ? createOpenAI(settings).chat('small') : createAnthropic(settings)('claude-haiku-4-5');
    const agent = new Agent({ name: 'A', model: aisdk(model, { price }), modelSettings });
    return { exit: await run(agent, 'Go', options).catch((error) => error), bodies };
  }

  test('a paused reply is no answer, and neither is one that broke off or filled the window', async () => {
    const paused = await exitOn('anthropic', (count) =>
      count > 1 ? claudeSays('Found.') : claudeSays('Wait.', 'pause_turn'),
    );
    assert.equal(paused.exit.finalOutput, 'Found.');
    const full = await exitOn('anthropic', () => claudeSays('Half', 'model_context_window_exceeded'));
    const choices = [{ index: 0, message: { role: 'assistant', content: 'Half' }, finish_reason: 'error' }];
    const broken = await exitOn('openai', () => Response.json({ choices }));
    assert.deepEqual([full.exit.name, broken.exit.name], ['ContextOverflowError', 'ModelProviderError']);
    assert.equal(full.exit.report.usage.totalTokens, 15);
  });

  test('a full window is named, a spent quota is not tried again, and a refused key stays out of the state', async () => {
    const { exit: full } = await exitOn('openai', refusing(400, 'context_length_exceeded', 'Too long.'));
    assert.deepEqual([full.name, full.status, full.cause.name], ['ContextOverflowError', 400, 'AI_APICallError']);
    assert.equal((await exitOn('openai', refusing(429, 'insufficient_quota', 'Spent.'))).bodies.length, 1);
    const { exit } = await exitOn('openai', refusing(401, 'invalid_api_key', `Incorrect key: ${KEY}`));
    assert.deepEqual(
      [exit.statusCode, (exit.state.toString() + JSON.stringify(exit.report)).includes(KEY)],
      [401, false],
    );
  });

  test('a quota that is back soon is tried again, and an echo of the input is not taken for the cause', async () => {
    const modelSettings = { retry: { backoff: { initialDelayMs: 1 } } };
    const soon = () =>
      Response.json(
        { error: { message: 'Limit of tokens per day.' } },
        { status: 429, headers: { 'retry-after-ms': '5' } },
      );
    assert.equal((await exitOn('openai', soon, { modelSettings })).bodies.length, 3);
    const echo = () =>
      Response.json({ error: { message: 'Bad call.', failed_generation: 'context window' } }, { status: 400 });
    assert.equal((await exitOn('openai', echo)).exit.name, 'AI_APICallError');
  });

  test("a budget's limit on output is lowered to what the context window leaves", async () => {
    const message =
      "Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of " +
      '30100 tokens: 100 tokens from the input messages and 30000 tokens for the completion.';
    const { bodies } = await exitOn('openai', refusing(400, null, message), { limits: { tokens: 30_000 } });
    assert.equal(bodies[1].max_tokens, 8092);
  });

  test("Anthropic's options leave another provider's output limit alone", async () => {
    const providerData = { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 10_000 } } } };
    const options = { modelSettings: { providerData, maxTokens: 200 }, limits: { tokens: 5000 } };
    assert.equal((await exitOn('openai', refusing(400, null, 'No.'), options)).bodies[0].max_tokens, 200);
  });

  test('cache writes have their own price', async () => {
    const respond = () =>
      claudeSays('Hi', 'end_turn', { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 1e6 });
    const { exit } = await exitOn('anthropic', respond, { price: { input: 1, output: 5, cacheWrite: 1.25 } });
    assert.equal(exit.report.costUsd, 1.25);
  });

  test("a budget covers Anthropic's thinking, which the SDK adds to the output limit", async () => {
    const providerData = { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 10_000 } } } };
    const sentUnder = async (tokens, maxTokens) => {
      const options = { modelSettings: { providerData, maxTokens }, limits: { tokens } };
      const [{ max_tokens: most, thinking }] = (await exitOn('anthropic', () => claudeSays('Hi'), options)).bodies;
      assert.ok(most <= tokens && most > Math.min(tokens - 100, 10_999), `${most} of ${tokens}`);
      return thinking.budget_tokens && thinking.budget_tokens === Math.floor(most / 2)
        ? 'half'
        : thinking.budget_tokens;
    };
    assert.equal(await sentUnder(100_000, 1000), 10_000);
    assert.equal(await sentUnder(20_000), 10_000);
    assert.equal(await sentUnder(3000), 'half');
    assert.equal(await sentUnder(3000, 1000), 'half');
    assert.equal(await sentUnder(500), undefined);
  });
});
