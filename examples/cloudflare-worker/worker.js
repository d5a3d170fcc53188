import { Agent, openaiChat, run, tool } from 'flyball';
import { toUIMessageResponse } from 'flyball/ai-sdk';
import { z } from 'zod';

const localTime = tool({
  name: 'local_time',
  description: 'The time now in an IANA time zone, such as Europe/Oslo.',
  parameters: z.object({ timeZone: z.string() }),
  execute: ({ timeZone }) => new Date().toLocaleString('en-GB', { timeZone }),
});

async function isAuthorized(request, token) {
  if (!token) return false;
  const digest = (text) => crypto.subtle.digest('SHA-256', new TextEncoder().encode(text));
  const given = request.headers.get('authorization') ?? '';
  return crypto.subtle.timingSafeEqual(await digest(given), await digest(`Bearer ${token}`));
}

export default {
  async fetch(request, env) {
    if (!(await isAuthorized(request, env.APP_TOKEN))) return new Response('Wrong token.\n', { status: 401 });
    const question = new URL(request.url).searchParams.get('q');
    if (!question) return new Response('Ask with ?q=\n', { status: 400 });

    const model = openaiChat(env.MODEL, { apiKey: env.OPENAI_API_KEY, baseURL: env.OPENAI_BASE_URL });
    const agent = new Agent({ name: 'Clock', instructions: 'Answer in one sentence.', model, tools: [localTime] });
    const result = await run(agent, question, {
      stream: true,
      // This needs the compatibility flag `enable_request_signal`.
      signal: request.signal,
      maxTurns: 4,
      wrapUp: true,
      limits: { durationMs: 60_000 },
    });
    // A Worker hears of a disconnect only when it writes. This response has a heartbeat, so a silent run stops too.
    return toUIMessageResponse(result);
  },
};
