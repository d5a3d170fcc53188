import { json } from 'node:stream/consumers';
import { serve } from './loopback.mjs';

export const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

const USAGE = {
  prompt_tokens: 10,
  completion_tokens: 5,
  total_tokens: 15,
  prompt_tokens_details: { cached_tokens: 4 },
};

/**
 * A Chat Completions server on loopback. `decide(body)` gives `{ text, call: [name, args], finish, status }`.
 * A streamed reply with `finish: 'never'` stays open, and one with `finish: null` just closes.
 */
export async function chatProvider(t, decide) {
  const requests = [];
  const origin = await serve(t, async (request, response) => {
    const body = await json(request);
    const seen = { body, headers: request.headers, wasCut: false };
    requests.push(seen);
    response.on('close', () => {
      seen.wasCut = !response.writableEnded;
    });
    const { text, call, status = 200, finish = call ? 'tool_calls' : 'stop' } = decide(body, requests.length);
    const isStream = body.stream && status === 200;
    response.writeHead(status, { 'content-type': isStream ? 'text/event-stream' : 'application/json' });
    if (status !== 200) return response.end(JSON.stringify({ error: { message: text } }));
    const head = { id: `reply-${requests.length}`, created: 1, model: body.model };
    const called = call && { name: call[0], arguments: JSON.stringify(call[1]) };
    const tool_calls = call && [{ index: 0, id: `call_${requests.length}`, type: 'function', function: called }];
    const message = { role: 'assistant', content: text, tool_calls };
    if (!isStream) {
      return response.end(
        JSON.stringify({ ...head, choices: [{ index: 0, message, finish_reason: finish }], usage: USAGE }),
      );
    }
    response.write(sse([{ ...head, choices: [{ index: 0, delta: message }] }]));
    if (finish === 'never') return;
    if (finish === null) return response.end();
    const last = { ...head, choices: [{ index: 0, delta: {}, finish_reason: finish }], usage: USAGE };
    response.end(`${sse([last])}data: [DONE]\n\n`);
  });
  return { baseURL: `${origin}/v1`, requests };
}
