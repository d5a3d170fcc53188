// What reaches `fetch` from an `openai` client's options, through each package.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import OpenAI, { AzureOpenAI } from 'openai';
import { FLYBALL, PEER } from './harness/packages.mjs';
import { chat, responses } from './harness/replies.mjs';

const [peer, flyball] = await Promise.all([import(PEER.main), import(FLYBALL.main)]);
peer.setTracingDisabled(true);
const baseURL = 'http://127.0.0.1:9/v1';
const azure = { endpoint: 'http://127.0.0.1:9', apiVersion: '2025-04-01' };
const HI = [{ kind: 'say', text: 'Hi' }];
const ask = (kit, model, options) => kit.run(new kit.Agent({ name: 'A', model }), 'Go', options);

async function requestsOf(kit, Model, makeClient, status = 200) {
  const requests = [];
  const fetch = async (url, { headers, keepalive }) => {
    const sent = [...new Headers(headers)].filter(([name]) => !/^(x-stainless|user-agent|accept$)/.test(name));
    requests.push({ url: String(url), headers: Object.fromEntries(sent), keepalive });
    const { body } = (String(url).includes('/chat/') ? chat : responses)(HI, 'r1', 'm');
    return Response.json(status === 200 ? body : {}, { status, headers: { 'retry-after-ms': '1' } });
  };
  const outcome = await ask(kit, new kit[Model](makeClient({ fetch }), 'm')).catch((error) => error);
  assert.equal(outcome.finalOutput ?? outcome.status, status === 200 ? 'Hi' : status, outcome.message);
  return requests;
}

function withCustomHeaders(make) {
  process.env.OPENAI_CUSTOM_HEADERS = 'X-Team: a';
  const made = make();
  delete process.env.OPENAI_CUSTOM_HEADERS;
  return made;
}

const plain = (options) => (shared) => new OpenAI({ baseURL, apiKey: 'k', ...shared, ...options });
const clients = {
  'organization and project': [plain({ organization: 'o', project: 'p' })],
  'headers and query': [plain({ defaultHeaders: { 'X-Title': 'App' }, defaultQuery: { v: '1 2' } })],
  'a header in place of the key': [plain({ defaultHeaders: { Authorization: null, 'api-key': 'z' } })],
  'headers from the environment': [
    (it) => withCustomHeaders(() => plain({ defaultHeaders: { Authorization: null } })(it)),
  ],
  'a key from a function': [plain({ apiKey: async () => 'fresh' })],
  'fetch options': [plain({ fetchOptions: { keepalive: true } })],
  'no retries': [plain({ maxRetries: 0 }), 503],
  'four retries': [plain({ maxRetries: 4 }), 503],
  Azure: [(it) => new AzureOpenAI({ ...azure, ...it, apiKey: 'k' })],
  'an Azure deployment': [(it) => new AzureOpenAI({ ...azure, ...it, apiKey: 'k', deployment: 'mine' })],
  'an Azure token': [(it) => new AzureOpenAI({ ...azure, ...it, azureADTokenProvider: async () => 'token' })],
};

for (const Model of ['OpenAIChatCompletionsModel', 'OpenAIResponsesModel']) {
  for (const [name, setup] of Object.entries(clients)) {
    test(`${Model}: ${name}`, async () => {
      assert.deepEqual(await requestsOf(flyball, Model, ...setup), await requestsOf(peer, Model, ...setup));
    });
  }
}

test("the client's timeout ends a silent call, and not a stream that goes on", async () => {
  const modelOn = (fetch) => new flyball.OpenAIChatCompletionsModel(plain({ timeout: 400 })({ fetch }), 'm');
  const silent = modelOn(() => new Promise(() => {}));
  await assert.rejects(ask(flyball, silent), { name: 'ModelTimeoutError', timeoutMs: 400 });

  const pieces = [...Array(10).fill(':\n\n'), chat(HI, 'r1', 'm').events.join('')];
  const body = new ReadableStream({
    async pull(stream) {
      await new Promise((resolve) => setTimeout(resolve, 50));
      pieces.length ? stream.enqueue(new TextEncoder().encode(pieces.shift())) : stream.close();
    },
  });
  const slow = modelOn(async () => new Response(body, { headers: { 'content-type': 'text/event-stream' } }));
  const result = await ask(flyball, slow, { stream: true });
  await result.completed;
  assert.equal(result.finalOutput, 'Hi');
});

test('what only the client itself could do is refused', () => {
  const { OpenAIResponsesModel, OpenAIProvider, setDefaultOpenAIClient } = flyball;
  const signing = (Client) =>
    class extends Client {
      async prepareRequest() {}
    };
  class Logged extends OpenAIResponsesModel {
    getResponse() {}
  }
  const client = plain()();
  for (const [attempt, message] of [
    [() => new OpenAIResponsesModel('m'), /a client of the `openai` package/],
    [() => setDefaultOpenAIClient(new (signing(OpenAI))({ baseURL, apiKey: 'k' })), /prepareRequest/],
    [() => setDefaultOpenAIClient(new (signing(AzureOpenAI))({ ...azure, apiKey: 'k' })), /prepareRequest/],
    [() => new OpenAIProvider({ openAIClient: client, apiKey: 'k' }), /`apiKey`/],
    [() => new Logged(client, 'm'), /overridden/],
    [() => new OpenAIResponsesModel(client, 'm').getResponse({}), /cannot be called/],
  ]) {
    assert.throws(attempt, { name: 'UserError', message });
  }
});

test('a key from a function is hidden if the server quotes it, unless it is a placeholder', async () => {
  const fetch = async () => Response.json({ error: { message: 'Invalid key sk-0123456789' } }, { status: 401 });
  const failureWith = (apiKey) => {
    const model = new flyball.OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey, fetch, maxRetries: 0 }), 'm');
    return ask(flyball, model).catch((error) => error);
  };
  const { status, message, state } = await failureWith(async () => 'sk-0123456789');
  assert.deepEqual([status, `${message}${state}`.includes('sk-0123456789')], [401, false]);
  assert.match((await failureWith(async () => 'k')).message, /Invalid key sk-/);
});
