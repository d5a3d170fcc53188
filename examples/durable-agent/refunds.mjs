// The agent of the durable examples. It needs a Chat Completions server and a payments API.
import { Agent, openaiChat, tool } from 'flyball';

export function refundAgent({ MODEL, MODEL_URL, MODEL_KEY, PAYMENTS_URL }) {
  const refund = tool({
    name: 'refund',
    description: 'Refunds an order.',
    parameters: {
      type: 'object',
      properties: { order: { type: 'string' }, cents: { type: 'integer' } },
      required: ['order', 'cents'],
    },
    needsApproval: (_context, { cents }) => cents > 10_000,
    async execute(args, _context, { idempotencyKey, signal }) {
      const response = await fetch(`${PAYMENTS_URL}/refunds`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'idempotency-key': idempotencyKey },
        body: JSON.stringify(args),
        signal,
      });
      if (!response.ok) throw new Error(`The payments API answered ${response.status}.`);
      return response.text();
    },
    // True only because the payments API ignores a key that it has seen. Leave it out if yours does not.
    idempotent: true,
  });

  return new Agent({
    name: 'Refunds',
    instructions: 'Refund what the customer is owed, then say what you did.',
    model: openaiChat(MODEL, { baseURL: MODEL_URL, apiKey: MODEL_KEY }),
    tools: [refund],
  });
}
