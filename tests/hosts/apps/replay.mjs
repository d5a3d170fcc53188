// Plays recorded replies to an agent. The caller brings the model, so that a bundle holds only that protocol.
import { Agent, run, tool } from 'flyball';

export const baseURL = 'http://127.0.0.1:9/v1';
const parameters = { type: 'object', properties: {}, additionalProperties: true };
const tools = ['lookup', 'now'].map((name) =>
  tool({ name, description: name, parameters, strict: false, execute: () => 'found' }),
);

/** What was sent and how the run ended, for each case. */
export async function replay(cases, makeModel) {
  const outcomes = [];
  for (const { stream, responses } of cases) {
    const sent = [];
    const fetch = async (_, request) => {
      const { body, status, headers } = responses[Math.min(sent.push(request.body), responses.length) - 1];
      return new Response(body, { status, headers });
    };
    const modelSettings = { temperature: 0.5, retry: { backoff: { initialDelayMs: 1 } } };
    const agent = new Agent({ name: 'Agent', model: await makeModel(fetch), modelSettings, tools });
    const ended = await run(agent, 'go', { stream })
      .then((result) => Promise.resolve(result.completed).then(() => ({ output: result.finalOutput })))
      .catch((error) => ({ error: String(error) }));
    outcomes.push({ sent, ...ended });
  }
  return JSON.stringify(outcomes);
}
