// A Chat Completions server on loopback, for one test.
import { once } from 'node:events';
import { createServer } from 'node:http';

const CORS = { 'access-control-allow-origin': '*', 'access-control-allow-headers': 'authorization, content-type' };

/** `reply(body)` gives `{ text }`, `{ calls: [[name, args]] }` or `{ status }`. With `hangs`, the stream never ends. */
export async function withModelServer(reply, use) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(200, CORS).end('These are not weights.');
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    requests.push({ headers: request.headers, body });
    const { status, text, calls, hangs } = reply(body);
    if (status) return response.writeHead(status, CORS).end('{"error":{"message":"Incorrect API key provided"}}');
    const tool_calls = calls?.map(([name, args], index) => {
      const id = `call_${requests.length}_${index}`;
      return { index, id, type: 'function', function: { name, arguments: JSON.stringify(args) } };
    });
    const message = { role: 'assistant', content: text, tool_calls };
    const finish_reason = calls ? 'tool_calls' : 'stop';
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
    if (!body.stream) {
      response.writeHead(200, { ...CORS, 'content-type': 'application/json' });
      return response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason }], usage }));
    }
    const send = (data) => response.write(`data: ${JSON.stringify(data)}\n\n`);
    response.writeHead(200, { ...CORS, 'content-type': 'text/event-stream' });
    send({ choices: [{ index: 0, delta: message }] });
    if (hangs) return;
    send({ choices: [{ index: 0, delta: {}, finish_reason }], usage });
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    await use(`http://127.0.0.1:${server.address().port}/v1`, requests);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}
