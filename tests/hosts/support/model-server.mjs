// A scripted Chat Completions server. The model's name picks the script.
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from './servers.mjs';

const CALLS_BEFORE_ANSWER = { runaway: Infinity, 'three-calls': 3 };
const USAGE = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };

const textOf = ({ content }) => (typeof content === 'string' ? content : content.map((part) => part.text).join(''));

function nextMessage({ model, messages, tools }) {
  const results = messages.filter(({ role }) => role === 'tool');
  if (results.length >= (CALLS_BEFORE_ANSWER[model] ?? 1))
    return { content: `The tool said: ${textOf(results.at(-1))}` };
  const [{ function: tool }] = tools;
  const input = textOf(messages.find(({ role }) => role === 'user'));
  const args = Object.entries(tool.parameters.properties).map(([key, { type }]) => [
    key,
    type === 'string' ? input : 1,
  ]);
  const call = { name: tool.name, arguments: JSON.stringify(Object.fromEntries(args)) };
  return { tool_calls: [{ index: 0, id: `call_${results.length}`, type: 'function', function: call }] };
}

async function reply(body, response) {
  const message = { role: 'assistant', ...nextMessage(body) };
  const finish_reason = message.tool_calls ? 'tool_calls' : 'stop';
  if (!body.stream) {
    response.setHeader('content-type', 'application/json');
    return response.end(JSON.stringify({ id: 'reply', choices: [{ index: 0, message, finish_reason }], usage: USAGE }));
  }
  response.setHeader('content-type', 'text/event-stream');
  const send = (choice, usage) =>
    response.write(`data: ${JSON.stringify({ id: 'reply', choices: [{ index: 0, ...choice }], usage })}\n\n`);
  for (const delta of message.content?.split(/(?= )/).map((content) => ({ content })) ?? [message]) {
    send({ delta });
    await sleep(2);
  }
  send({ delta: {}, finish_reason }, USAGE);
  response.end('data: [DONE]\n\n');
}

/**
 * Gives the base URL. The `silent` model never replies; `GET arrived/<input>` and `GET closed/<input>` answer 204
 * once its request has arrived and once the client has hung up.
 */
export async function serveModel(t) {
  const events = new Map();
  const event = (name) => events.get(name) ?? events.set(name, Promise.withResolvers()).get(name);
  const origin = await listen(t, async (request, response) => {
    response.setHeader('access-control-allow-origin', '*');
    // Any other request header fails the preflight, as it would at a provider.
    response.setHeader('access-control-allow-headers', 'content-type');
    if (request.method === 'OPTIONS') return response.writeHead(204).end();
    if (request.method === 'GET') {
      const status = await Promise.race([event(request.url).promise, sleep(20_000, 408, { ref: false })]);
      return response.writeHead(status).end();
    }
    const body = await json(request);
    if (body.model !== 'silent') return reply(body, response);
    const input = textOf(body.messages.at(-1));
    event(`/v1/arrived/${input}`).resolve(204);
    response.on('close', () => event(`/v1/closed/${input}`).resolve(204));
  });
  return `${origin}/v1`;
}
