// Models that answer at once and remember nothing, so that whatever grows is flyball's.
import { Agent, openaiChat, run, tool } from 'flyball';
import { say } from '../../js/support/chat.mjs';

const encoder = new TextEncoder();

/** `replyTo` takes the request's text, and gives a reply as in tests/js/support/chat.mjs. */
export function instantChat(replyTo) {
  let requests = 0;
  const fetch = async (_url, { body }) => {
    const stream = body.includes('"stream":true');
    const { chunks, status = 200, headers } = replyTo(body)({ stream }, ++requests);
    const source = chunks[Symbol.iterator]();
    const pull = (controller) => {
      const { done, value } = source.next();
      if (done) controller.close();
      else controller.enqueue(typeof value === 'string' ? encoder.encode(value) : value);
    };
    const type = { 'content-type': stream ? 'text/event-stream' : 'application/json' };
    return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), { status, headers: headers ?? type });
  };
  return openaiChat('scripted', { baseURL: 'http://127.0.0.1/v1', apiKey: 'unused', fetch });
}

const parameters = { type: 'object', properties: {}, additionalProperties: true };
export const toolOf = (name, execute, more) =>
  tool({ name, description: name, parameters, strict: false, execute, ...more });

export const agentOf = (replyTo, ...tools) => new Agent({ name: 'Clerk', model: instantChat(replyTo), tools });

/** Gives `first` until the history has a tool's result, and then answers with the first line of that. */
export const thenEcho = (first) => (body) => {
  const last = JSON.parse(body).messages.findLast(({ role }) => role === 'tool');
  return last ? say(last.content.slice(0, 100).split('\n')[0]) : first;
};

/** A small run, which also loads the wasm. */
export const greeter = agentOf(() => say('Hello'));
export const hello = async () => (await run(greeter, 'Hi')).finalOutput;
