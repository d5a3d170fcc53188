// How options and the environment become an address and a key. Nothing here reaches a network.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { beforeEach, test } from 'node:test';
import { inspect } from 'node:util';
import * as flyball from 'flyball';

const { Agent, anthropic, gemini, OpenAIProvider, openaiChat, openaiResponses, run, UserError } = flyball;

let sent;
globalThis.fetch = async (url, { headers, body }) => {
  sent = { url: String(url), headers: Object.fromEntries(new Headers(headers)), body: await new Response(body).json() };
  return new Response('stop here', { status: 418 });
};

async function requestOf(model) {
  await assert.rejects(run(new Agent({ name: 'Agent', model }), 'go'), /stop here/);
  return sent;
}
const keyOf = async (model) => (await requestOf(model)).headers.authorization;

beforeEach(() => {
  for (const name of Object.keys(process.env)) {
    if (/^(OPENAI|ANTHROPIC|GEMINI|GOOGLE)_/.test(name)) delete process.env[name];
  }
  delete globalThis.window;
});

test('a base URL may be typed in any of the usual ways', async () => {
  for (const [make, baseURL, url] of [
    [openaiChat, undefined, 'https://api.openai.com/v1/chat/completions'],
    [openaiChat, ' http://llm.test/v1// ', 'http://llm.test/v1/chat/completions'],
    [openaiChat, 'http://llm.test/v1/chat/completions?a=1#top', 'http://llm.test/v1/chat/completions?a=1'],
    [openaiResponses, new URL('http://llm.test'), 'http://llm.test/responses'],
    [anthropic, undefined, 'https://api.anthropic.com/v1/messages'],
    [anthropic, 'http://llm.test/anthropic', 'http://llm.test/anthropic/v1/messages'],
    [anthropic, 'http://llm.test/v1/', 'http://llm.test/v1/messages'],
    [gemini, undefined, 'https://generativelanguage.googleapis.com/v1beta/models/m:generateContent'],
    [gemini, 'http://llm.test/v1/publishers/google', 'http://llm.test/v1/publishers/google/models/m:generateContent'],
  ]) {
    assert.equal((await requestOf(make('m', { baseURL, apiKey: 'key' }))).url, url);
  }
});

test('a key may be pasted with what surrounded it', async () => {
  for (const apiKey of [' sk-1\r\n', '"sk-1"', 'Bearer sk-1', '\ufeffsk-1\u200b']) {
    assert.equal(await keyOf(openaiChat('m', { apiKey })), 'Bearer sk-1');
  }
});

test('bad options are refused at once, without showing a secret', () => {
  for (const [options, cure] of [
    [{ baseUrl: 'http://llm.test' }, /Did you mean `baseURL`/],
    [{ baseURL: 'localhost:11434/v1?key=SECRET' }, /starts with https/],
    [{ baseURL: 'https://me:SECRET@llm.test' }, /user name or password/],
    [{ apiKey: 'SECRET\nx-other: 1' }, /Copy the key again/],
    [{ apiKey: 'SECRET…' }, /Copy the key again/],
    [{ headers: { 'x-key': 'SECRET\r\nx-other: 1' } }, /one line/],
    [{ headers: 'SECRET' }, /must be an object/],
    ['SECRET', /must be an object/],
    [{ price: { input: 1 } }, /`output`/],
    [{ price: { input: -1, output: 1 } }, /`input`/],
    [{ fetch: true }, /a function/],
  ]) {
    const isClear = (error) => error instanceof UserError && cure.test(error.message) && !/SECRET/.test(error.message);
    assert.throws(() => openaiChat('m', options), isClear, inspect(options));
  }
  assert.throws(() => gemini(' '), UserError);
});

test('a model does not show its key', () => {
  const model = anthropic('m', { apiKey: 'SECRET', headers: { token: 'SECRET' }, baseURL: 'http://llm.test?k=SECRET' });
  assert.doesNotMatch(inspect(model, { depth: 9, showHidden: true }) + JSON.stringify(model), /SECRET/);
});

test("the environment's key goes only to its provider, or to the base URL set beside it", async () => {
  const madeEarlier = openaiChat('m');
  process.env.OPENAI_API_KEY = 'from-env';
  assert.equal(await keyOf(madeEarlier), 'Bearer from-env');
  assert.equal(await keyOf(openaiChat('m', { baseURL: 'https://api.openai.com/v1' })), 'Bearer from-env');
  for (const baseURL of ['https://llm.test/v1', 'http://api.openai.com/v1', 'https://api.openai.com.llm.test/v1']) {
    assert.equal(await keyOf(openaiChat('m', { baseURL })), undefined);
  }
  process.env.OPENAI_BASE_URL = 'https://llm.test/v1';
  assert.equal(await keyOf(madeEarlier), 'Bearer from-env');
  assert.equal(sent.url, 'https://llm.test/v1/chat/completions');
  assert.equal(await keyOf(openaiChat('m', { baseURL: 'https://llm.test/v1/' })), 'Bearer from-env');
  assert.equal(await keyOf(openaiChat('m', { baseURL: 'https://llm.test/other/v1' })), undefined);
  assert.doesNotMatch(inspect(await requestOf(anthropic('m', { baseURL: 'https://llm.test/v1' }))), /from-env/);
});

test('a missing key is named before any request', async () => {
  sent = undefined;
  await assert.rejects(run(new Agent({ name: 'Agent', model: gemini('m') }), 'go'), /Set GEMINI_API_KEY/);
  assert.equal(sent, undefined);
});

test('a key in a page needs consent, unless the server is local', async () => {
  globalThis.window = { document: {} };
  assert.throws(() => anthropic('m', { apiKey: 'key' }), /dangerouslyAllowBrowser/);
  assert.throws(() => anthropic('m', { headers: { 'X-Api-Key': 'key' } }), /dangerouslyAllowBrowser/);
  assert.throws(() => openaiChat('m', { apiKey: 'key', baseURL: 'http://127.0.0.1.llm.test' }), UserError);
  assert.equal(await keyOf(openaiChat('m', { apiKey: 'key', baseURL: 'http://localhost:11434/v1' })), 'Bearer key');
  assert.equal(await keyOf(openaiChat('m', { baseURL: 'https://own-server.test' })), undefined);
  const { headers } = await requestOf(anthropic('m', { apiKey: 'key', dangerouslyAllowBrowser: true }));
  assert.equal(headers['anthropic-dangerous-direct-browser-access'], 'true');
});

test('a model made by the CommonJS copy runs on the ESM copy', async () => {
  assert.equal(await keyOf(createRequire(import.meta.url)('flyball').openaiChat('m', { apiKey: 'key' })), 'Bearer key');
});

// Last, because the defaults that it sets cannot be unset.
test('a plain string is a Responses model from the environment, until the defaults are changed', async () => {
  Object.assign(process.env, { OPENAI_API_KEY: 'from-env', OPENAI_DEFAULT_MODEL: 'usual', OPENAI_ORG_ID: 'org' });
  const { url, body, headers } = await requestOf('named');
  assert.deepEqual([url, body.model], ['https://api.openai.com/v1/responses', 'named']);
  assert.deepEqual(headers, {
    authorization: 'Bearer from-env',
    'content-type': 'application/json',
    'openai-organization': 'org',
  });
  assert.equal((await requestOf(undefined)).body.model, 'usual');

  flyball.setDefaultOpenAIKey('set');
  flyball.setOpenAIAPI('chat_completions');
  assert.equal(await keyOf('named'), 'Bearer set');
  assert.equal(sent.url, 'https://api.openai.com/v1/chat/completions');

  flyball.setDefaultModelProvider(new OpenAIProvider({ baseURL: 'http://llm.test/v1', useResponses: true }));
  assert.equal(await keyOf('named'), undefined);
  assert.equal(sent.url, 'http://llm.test/v1/responses');
});
