import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, anthropic, gemini, openaiChat, openaiResponses, run, tool, UserError } from 'flyball';
import { keyProxy } from 'flyball/proxy';

const KEY = 'sk-server-side-0123456789';
const sse = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
const answer = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hello' }] };
const candidates = [{ content: { role: 'model', parts: [{ text: 'Hello' }] }, finishReason: 'STOP' }];

const PROTOCOLS = {
  chat: {
    client: openaiChat,
    path: '/chat/completions',
    keyHeader: ['authorization', `Bearer ${KEY}`],
    body: (limit) => ({ model: 'small', messages: [], max_tokens: limit }),
    limitOf: (body) => body.max_tokens,
    stream: sse({ choices: [{ index: 0, delta: { content: 'Hello' }, finish_reason: 'stop' }] }),
  },
  responses: {
    client: openaiResponses,
    path: '/responses',
    keyHeader: ['authorization', `Bearer ${KEY}`],
    body: (limit) => ({ model: 'small', input: [], max_output_tokens: limit }),
    limitOf: (body) => body.max_output_tokens,
    stream: sse({ type: 'response.completed', response: { status: 'completed', output: [answer] } }),
  },
  anthropic: {
    client: anthropic,
    path: '/messages',
    keyHeader: ['x-api-key', KEY],
    body: (limit) => ({ model: 'small', messages: [], max_tokens: limit }),
    limitOf: (body) => body.max_tokens,
    stream: sse(
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: 'Hello' } },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
      { type: 'message_stop' },
    ),
  },
  gemini: {
    client: gemini,
    path: '/models/small:streamGenerateContent',
    keyHeader: ['x-goog-api-key', KEY],
    body: (limit) => ({ contents: [], generationConfig: { maxOutputTokens: limit } }),
    limitOf: (body) => body.generationConfig.maxOutputTokens,
    stream: sse({ candidates }),
  },
};

/** A proxy whose provider is a function, and the requests that reached it. */
function setUp(protocol, { reply, ...options } = {}) {
  const sent = [];
  const fetch = async (url, init) => {
    sent.push({ ...init, url, json: JSON.parse(init.body) });
    return (
      reply?.(init) ?? new Response(PROTOCOLS[protocol].stream, { headers: { 'content-type': 'text/event-stream' } })
    );
  };
  const upstream = { baseURL: 'https://provider.test/v1', apiKey: KEY, fetch };
  const proxy = keyProxy({
    protocol,
    models: ['small'],
    maxOutputTokens: 100,
    authorize: () => true,
    ...upstream,
    ...options,
  });
  const post = (body, { path = PROTOCOLS[protocol].path, headers, ...init } = {}) =>
    proxy(
      new Request(`https://app.test/api/model${path}`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: body?.constructor === Object ? JSON.stringify(body) : body,
        ...init,
      }),
    );
  const refuses = async (status, body, init) => {
    const before = sent.length;
    const response = await post(body, init);
    assert.equal(response.status, status, `${JSON.stringify(body)} ${init?.path ?? ''}`);
    assert.equal(sent.length, before);
    return (await response.json()).error.message;
  };
  return { proxy, post, refuses, sent };
}

for (const [protocol, { client, path, keyHeader, body, limitOf }] of Object.entries(PROTOCOLS)) {
  test(`${protocol}: an agent with no key runs through the proxy, which adds the key and the cap`, async () => {
    const { proxy, sent } = setUp(protocol);
    const fetch = (url, init) => proxy(new Request(url, init));
    const model = client('small', { baseURL: 'https://app.test/api/model', fetch, headers: { cookie: 'session=1' } });
    const tools = [
      tool({ name: 'noop', description: '', parameters: { type: 'object', properties: {} }, execute() {} }),
    ];
    const modelSettings = { temperature: 0, topP: 1, toolChoice: 'auto', reasoning: { effort: 'low' } };
    const result = await run(new Agent({ name: 'A', instructions: 'Be brief.', model, tools, modelSettings }), 'Hi', {
      stream: true,
    });
    await result.completed;
    assert.equal(result.finalOutput, 'Hello');
    assert.equal(sent[0].url, `https://provider.test/v1${path}${protocol === 'gemini' ? '?alt=sse' : ''}`);
    assert.equal(sent[0].headers[keyHeader[0]], keyHeader[1]);
    assert.equal(sent[0].headers.cookie, undefined);
    assert.equal(limitOf(sent[0].json), 100);
  });

  test(`${protocol}: a limit is kept below the cap, lowered above it, and refused if it is no count`, async () => {
    const { post, refuses, sent } = setUp(protocol);
    for (const asked of [7, 101, 1e21, null, undefined]) await post(body(asked));
    assert.deepEqual(
      sent.map(({ json }) => limitOf(json)),
      [7, 100, 100, 100, 100],
    );
    for (const asked of [0, -1, 2.5, '9999', [9999], {}, true]) await refuses(400, body(asked));
  });

  test(`${protocol}: other ways to name a model or get more output are refused`, async () => {
    const { refuses } = setUp(protocol);
    const fields = 'n best_of n_predict max_new_tokens MAX_TOKENS Model models fallbacks generation_config extra_body';
    for (const field of `${fields} prompt previous_response_id background mcp_servers __proto__`.split(' ')) {
      assert.match(await refuses(400, { ...body(1), [field]: 2 }), new RegExp(`"${field}"`));
    }
    await refuses(400, { ...body(1), tools: [{ type: 'web_search', model: 'large' }] });
    for (const tools of [{ type: 'web_search' }, [null], 'x']) await refuses(400, { ...body(1), tools });
  });

  test(`${protocol}: the path and the query cannot change where a request goes`, async () => {
    const { post, refuses, sent } = setUp(protocol);
    for (const other of ['', '/files', `${path}/`, `${path}/../batches`, `${path}%2F..%2Ffiles`, `/files?x=${path}`]) {
      await refuses(404, body(1), { path: other });
    }
    await post(body(1), { path: `//elsewhere.test/batches${path}?model=large&generationConfig.candidateCount=8` });
    assert.equal(sent[0].url.replace('?alt=sse', ''), `https://provider.test/v1${path}`);
  });
}

for (const protocol of ['chat', 'responses', 'anthropic']) {
  test(`${protocol}: only a listed model passes, however the body spells it`, async () => {
    const { post, refuses, sent } = setUp(protocol);
    for (const model of ['large', 'small:online', 'Small', ['small'], undefined]) await refuses(403, { model });
    await refuses(403, '{"model":"small","mod\\u0065l":"large"}');
    await post('{"model":"large","model":"small"}');
    assert.doesNotMatch(sent[0].body, /large/);
  });
}

test('gemini: the model in the path is checked, and so is generationConfig', async () => {
  const { refuses } = setUp('gemini');
  await refuses(403, {}, { path: '/models/large:generateContent' });
  await refuses(404, {}, { path: '/models/small:batchGenerateContent' });
  await refuses(404, {}, { path: '/models/small%2F..%2Flarge:generateContent' });
  await refuses(400, { model: 'models/large' });
  for (const generationConfig of [{ candidateCount: 8 }, { max_output_tokens: 9999 }, [{}], 'x']) {
    await refuses(400, { generationConfig });
  }
  await refuses(400, { tools: [{ functionDeclarations: [], googleSearch: {} }] });
});

test('chat: the proxy picks the spelling of the limit that its provider reads', async () => {
  const compatible = setUp('chat');
  await compatible.post({ model: 'small', max_completion_tokens: 9999 });
  assert.deepEqual(compatible.sent[0].json, { model: 'small', max_tokens: 100 });
  const openai = setUp('chat', { baseURL: undefined });
  await openai.post({ model: 'small', max_tokens: 5, max_completion_tokens: 9999 });
  assert.deepEqual(openai.sent[0].json, { model: 'small', max_completion_tokens: 5 });
});

test('responses: input items cannot bring tools or stored items', async () => {
  const { refuses } = setUp('responses');
  const items = [{ type: 'additional_tools', tools: [] }, { type: 'item_reference', id: 'msg_1' }, { id: 'msg_1' }];
  for (const item of items) await refuses(400, { model: 'small', input: [item] });
});

test('anthropic: a thinking budget is made to fit under the cap', async () => {
  const request = { model: 'small', max_tokens: 20_000, thinking: { type: 'enabled', budget_tokens: 8192 } };
  for (const [maxOutputTokens, budget] of [
    [10_000, 8192],
    [4096, 2048],
    [1000, undefined],
  ]) {
    const { post, sent } = setUp('anthropic', { maxOutputTokens });
    await post(request);
    assert.equal(sent[0].json.thinking?.budget_tokens, budget);
  }
});

test('the owner can allow more members and hosted tools', async () => {
  const { post, sent } = setUp('responses', { allowFields: ['metadata'], allowHostedTools: ['web_search'] });
  await post({ model: 'small', metadata: { a: 'b' }, tools: [{ type: 'web_search' }] });
  assert.deepEqual([sent[0].json.metadata, sent[0].json.tools], [{ a: 'b' }, [{ type: 'web_search' }]]);
});

test('only `true` from authorize lets a request through', async () => {
  for (const verdict of [false, undefined, 'yes', {}]) {
    await setUp('chat', { authorize: async () => verdict }).refuses(401, { model: 'small' });
  }
  const limited = setUp('chat', { authorize: () => new Response('Slow down', { status: 429 }) });
  assert.equal((await limited.post({ model: 'small' })).status, 429);
  const broken = setUp('chat', { authorize: () => Promise.reject(new Error('database is down')) });
  await assert.rejects(broken.post({ model: 'small' }), /database is down/);
  assert.deepEqual([limited.sent, broken.sent], [[], []]);
});

test('a proxy cannot be made without authorize or models', () => {
  const sound = { protocol: 'chat', models: ['small'], authorize: () => true };
  for (const fault of [
    { authorize: undefined },
    { models: [] },
    { models: 'small' },
    { maxOutputTokens: NaN },
    { model: 'x' },
  ]) {
    const [name] = Object.keys(fault);
    assert.throws(
      () => keyProxy({ ...sound, ...fault }),
      (error) => error instanceof UserError && error.message.includes(name),
    );
  }
});

test('what is not a JSON object sent by POST is refused', async () => {
  const { refuses } = setUp('chat');
  await refuses(405, undefined, { method: 'GET' });
  await refuses(415, { model: 'small' }, { headers: { 'content-type': 'text/plain' } });
  for (const body of [undefined, '', '{', 'null', '[]']) await refuses(400, body);
});

test('an endless body is refused at the limit, whatever length it claims', async () => {
  let pulled = 0;
  const pull = (controller) => {
    pulled += 100;
    controller.enqueue(new Uint8Array(100).fill(32));
  };
  const { refuses } = setUp('chat', { maxBodyBytes: 1000 });
  await refuses(413, new ReadableStream({ pull }), { duplex: 'half', headers: { 'content-length': '10' } });
  assert.ok(pulled < 2000, `read ${pulled} bytes`);
});

test('a reply streams through, and leaving or aborting cancels it upstream', async () => {
  let cancelled = false;
  const stream = new ReadableStream({
    start: (controller) => controller.enqueue(new TextEncoder().encode('first')),
    cancel() {
      cancelled = true;
    },
  });
  const { post, sent } = setUp('chat', { reply: () => new Response(stream) });
  const controller = new AbortController();
  const reader = (await post({ model: 'small' }, { signal: controller.signal })).body.getReader();
  assert.equal(new TextDecoder().decode((await reader.read()).value), 'first');
  await reader.cancel();
  assert.ok(cancelled);
  controller.abort();
  assert.ok(sent[0].signal.aborted);
});

test("no reply gives away the key or the provider's cookies", async () => {
  const headers = { 'set-cookie': 'a=b', 'openai-organization': 'org', 'retry-after': '3', location: `/?key=${KEY}` };
  const replies = [
    [429, () => new Response(`Too fast for ${KEY}`, { status: 429, headers })],
    [401, () => new Response('Wrong key: sk-server***6789', { status: 401, headers })],
    [502, () => new Response(null, { status: 307, headers })],
    [502, () => Promise.reject(new TypeError(`cannot reach /?key=${KEY}`))],
  ];
  for (const [status, reply] of replies) {
    const { post, sent } = setUp('chat', { reply });
    const response = await post({ model: 'small' });
    assert.equal(response.status, status);
    assert.equal(sent[0].redirect, 'manual');
    assert.equal(response.headers.get('retry-after'), status === 429 ? '3' : null);
    assert.doesNotMatch(`${await response.text()} ${[...response.headers]}`, /sk-server|cookie|organization/);
  }
});
