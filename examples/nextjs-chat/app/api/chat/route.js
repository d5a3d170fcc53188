import { Agent, openaiChat, tool } from 'flyball';
import { chatResponse } from 'flyball/ai-sdk';
import { memoryStore } from 'flyball/stores';
import { z } from 'zod';

const refunds = [];

const refund = tool({
  name: 'refund',
  description: 'Refunds an order in full.',
  parameters: z.object({ order: z.number().int() }),
  needsApproval: true,
  execute: ({ order }) => ({ receipt: refunds.push(order) }),
});

const agent = new Agent({
  name: 'Support',
  instructions: 'You help the customers of a shop.',
  model: openaiChat(process.env.MODEL ?? 'gpt-5-mini'),
  tools: [refund],
});

// Holds a run while it waits for an approval. With more than one server process, use `sqlStore`.
const store = memoryStore();

export function POST(request) {
  return chatResponse(agent, request, { store, maxTurns: 6, limits: { tokens: 50_000 } });
}
