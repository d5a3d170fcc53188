// A scripted Chat Completions server, as a `fetch` or on loopback HTTP.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { openaiChat } from 'flyball';
import { chat } from '../../differential/harness/replies.mjs';

export const KEY = 'sk-test-0123456789-never-in-an-exit';

// A reply takes the request's body and number, and gives `{ status, headers, chunks, end }`. After the chunks, `end`
// closes the body properly (the default), leaves it open ('hang') or breaks the connection ('reset').

function complete(pieces, finish) {
  return ({ stream }, number) => {
    const named = pieces.map((piece, index) => ({ callId: `call_${number}_${index}`, ...piece }));
    const { body, events } = chat(named, `reply_${number}`, 'scripted');
    const chunks = stream ? events : [JSON.stringify(body)];
    const refinish = (chunk) => chunk.replace(/"finish_reason":"\w+"/, `"finish_reason":"${finish}"`);
    return { chunks: finish ? chunks.map(refinish) : chunks };
  };
}

const callPiece = ([name, args = {}]) => ({
  kind: 'call',
  name,
  text: typeof args === 'string' ? args : JSON.stringify(args),
});

export const say = (text, finish) => complete([{ kind: 'say', text }], finish);
export const refuse = (text) => complete([{ kind: 'refuse', text }]);
export const calls = (list, finish) => complete(list.map(callPiece), finish);
export const call = (name, args) => calls([[name, args]]);
export const fail = (status, message, headers) => () => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  chunks: [JSON.stringify({ error: { message } })],
});
/** Takes the request and never sends a head. */
export const silence = () => new Promise(() => {});
export const delta = (members) => `data: ${JSON.stringify({ choices: [{ index: 0, delta: members }] })}\n\n`;

/** A reply that gets as far as `text`, and no further. */
export const partial = (text, end) => (request) => ({
  chunks: [request.stream ? delta({ content: text }) : `{"choices":[{"message":{"content":"${text}`],
  end,
});

/** `script` is a list of replies, or a function that gives the reply to each request's number. */
function follow(script) {
  const requests = [];
  const answer = async (body) => {
    const number = requests.push(body);
    const reply = (Array.isArray(script) ? script[number - 1] : script(number)) ?? fail(400, 'The script has ended.');
    const headers = { 'content-type': body.stream ? 'text/event-stream' : 'application/json' };
    return { status: 200, headers, ...(await reply(body, number)) };
  };
  return { requests, answer };
}

/** The `fetch` ignores its signal, as a careless wrapper would. `signals` has the one that each request was given. */
export function scriptedChat(script) {
  const { requests, answer } = follow(script);
  const signals = [];
  const fetch = async (_url, { body, signal }) => {
    signals.push(signal);
    const { status, headers, chunks, end } = await answer(JSON.parse(body));
    const source = (chunks[Symbol.asyncIterator] ?? chunks[Symbol.iterator]).call(chunks);
    const pull = async (controller) => {
      const { done, value } = await source.next();
      if (!done) controller.enqueue(Buffer.from(value));
      else if (end === 'hang') await silence();
      else if (end === 'reset') controller.error(new TypeError('terminated'));
      else controller.close();
    };
    return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), { status, headers });
  };
  return { model: openaiChat('scripted', { baseURL: 'http://127.0.0.1/v1', apiKey: KEY, fetch }), requests, signals };
}

/** The same through the platform's own `fetch`. `closed` has a promise for the end of each request's response. */
export async function servedChat(t, script) {
  const { requests, answer } = follow(script);
  const closed = [];
  const server = createServer(async (request, response) => {
    closed.push(once(response, 'close'));
    const { status, headers, chunks, end } = await answer(await json(request));
    response.writeHead(status, headers);
    for await (const chunk of chunks) await new Promise((resolve) => response.write(chunk, resolve));
    // A FIN in the middle of a chunked body: what was written still arrives, which a reset would not promise.
    if (end === 'reset') response.socket.end();
    else if (end !== 'hang') response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  return { model: openaiChat('scripted', { baseURL, apiKey: KEY }), requests, closed };
}

/** What the model read for each tool call in a request. */
export const toolResults = (request) => request.messages.filter(({ role }) => role === 'tool').map((it) => it.content);
