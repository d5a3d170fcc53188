// A look-up that stops at its turn limit, and goes on from there without repeating a call. The model is scripted.
import { Agent, MaxTurnsExceededError, run, tool } from 'flyball';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';

const ORDERS = { 42: 'replaced by order 43', 43: 'merged into order 51', 51: 'shipped on Tuesday' };

const getOrder = tool({
  name: 'get_order',
  description: 'Looks up an order by its id.',
  parameters: z.object({ id: z.string() }),
  execute: ({ id }) => {
    console.log(`Looking up ${id}`);
    return ORDERS[id] ?? `There is no order ${id}. Ask the customer to check the number.`;
  },
});

const model = new ScriptedModel([
  ...['42', '43', '51'].map((id) => [functionCall('get_order', { id })]),
  [assistantMessage('Your order is now number 51, and it shipped on Tuesday.')],
]);
const agent = new Agent({ name: 'Support', model, tools: [getOrder] });

const result = await run(agent, 'Where is order 42?', { maxTurns: 2 }).catch((error) => {
  if (!(error instanceof MaxTurnsExceededError) || error.report.cause !== 'progress') throw error;
  console.log(`${error.message}. ${error.report.diagnosis}`);
  return run(agent, error.state, { maxTurns: 6 });
});
console.log(result.finalOutput);
