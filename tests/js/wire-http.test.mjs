// The platform's own fetch against servers on loopback.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { Agent, anthropic, ContextOverflowError, openaiChat, run } from 'flyball';

const apiKey = 'sk-not-for-logs';
const DONE = JSON.stringify({ choices: [{ message: { content: 'done' }, finish_reason: 'stop' }] });

async function serve(t, answer) {
  const seen = [];
  const server = createServer(async (request, response) => {
    let body = '';
    for await (const chunk of request) body += chunk;
    seen.push({ url: request.url, headers: request.headers, body });
    answer(response, seen.length);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return { seen, baseURL: `http://127.0.0.1:${server.address().port}/v1` };
}

const ask = (model, options) => run(new Agent({ name: 'Agent', model }), 'go', options);

test('a redirect within the origin is followed with the same key and body', async (t) => {
  const { seen, baseURL } = await serve(t, (response, count) =>
    count === 1 ? response.writeHead(308, { location: '/moved' }).end() : response.end(DONE),
  );
  assert.equal((await ask(openaiChat('m', { baseURL, apiKey }))).finalOutput, 'done');
  assert.deepEqual(seen[1], { ...seen[0], url: '/moved' });
});

test('a key does not follow a redirect to another origin', async (t) => {
  const other = await serve(t, (response) => response.end(DONE));
  const { seen, baseURL } = await serve(t, (response) => response.writeHead(307, { location: other.baseURL }).end());
  await assert.rejects(ask(anthropic('m', { baseURL, apiKey })), /redirected/);
  assert.deepEqual([seen.length, other.seen.length], [1, 0]);
});

test('an error has the status, message and request id, and not the key', async (t) => {
  const { baseURL } = await serve(t, (response) =>
    response.writeHead(401, { 'x-request-id': 'req_7' }).end(`{"error":{"message":"Bad key ${apiKey}"}}`),
  );
  const error = await ask(openaiChat('m', { baseURL, apiKey })).catch((error) => error);
  assert.deepEqual([error.status, error.requestId], [401, 'req_7']);
  assert.match(error.message, /Bad key \[redacted\]/);
  assert.ok(!`${inspect(error, { depth: 9, showHidden: true })}${error.state}`.includes(apiKey));
});

test('a dropped connection is retried', async (t) => {
  const { seen, baseURL } = await serve(t, (response, count) =>
    count === 1 ? response.destroy() : response.end(DONE),
  );
  assert.equal((await ask(openaiChat('m', { baseURL }))).finalOutput, 'done');
  assert.equal(seen.length, 2);
});

test('a full context window has its own error', async (t) => {
  const { baseURL } = await serve(t, (response) =>
    response.writeHead(400).end('{"error":{"code":"context_length_exceeded","message":"too long"}}'),
  );
  await assert.rejects(ask(openaiChat('m', { baseURL })), ContextOverflowError);
});

test("a budget's clamp above the model's maximum does not break the call", async (t) => {
  const { seen, baseURL } = await serve(t, (response, count) =>
    count === 1
      ? response.writeHead(400).end('{"error":{"message":"max_tokens is too large. It supports at most 100 tokens"}}')
      : response.end(DONE),
  );
  assert.equal((await ask(openaiChat('m', { baseURL }), { limits: { tokens: 5000 } })).finalOutput, 'done');
  assert.equal(JSON.parse(seen[1].body).max_tokens, 100);
});

test('an endless line is refused, and its connection closed', async (t) => {
  let closed;
  const { seen, baseURL } = await serve(t, (response) => {
    const filler = 'x'.repeat(1 << 20);
    closed = once(response, 'close');
    response.on('drain', () => response.write(filler)).write(`data: ${filler}`);
  });
  await assert.rejects(ask(openaiChat('m', { baseURL })), /limit of 16 MiB/);
  await closed;
  assert.equal(seen.length, 1);
});
