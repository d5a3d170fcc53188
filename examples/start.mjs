// One run that finishes, and one runaway that is stopped.
//
//   npm start -- --max-turns 3          (or FLYBALL_MAX_TURNS=3; "none" lifts the limit)
//   OPENAI_BASE_URL=http://127.0.0.1:8080/v1 OPENAI_MODEL=local npm start
//   OPENAI_API_KEY=... npm start
import { parseArgs } from 'node:util';
import { Agent, getDefaultModel, openaiChat, resolveTurnLimit, run, tool } from 'flyball';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';

const DEFAULT_MAX_TURNS = 4;
// These hold even when the turn limit is lifted.
const BACKSTOP = { toolCalls: 25, durationMs: 10 * 60_000 };

function chooseModels({ OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL }) {
  if (OPENAI_API_KEY || OPENAI_BASE_URL || OPENAI_MODEL) {
    const name = OPENAI_MODEL || getDefaultModel();
    const model = openaiChat(name);
    return { label: name, helpful: model, stuck: model };
  }
  const lookUp = (id) => [functionCall('get_order', { id })];
  return {
    label: 'scripted (for a real one, set OPENAI_API_KEY, or OPENAI_BASE_URL and OPENAI_MODEL)',
    helpful: new ScriptedModel([lookUp('42'), [assistantMessage('Order 42 has shipped and arrives on Friday.')]]),
    stuck: ScriptedModel.repeating(lookUp('17')),
  };
}

const getOrder = tool({
  name: 'get_order',
  description: 'Looks up an order by its id.',
  parameters: z.object({ id: z.string() }),
  execute: ({ id }) => {
    const result = id === '42' ? 'Shipped. Arrives on Friday.' : 'The order system is busy. Call get_order again.';
    console.log(`   get_order(${JSON.stringify(id)}) -> ${result}`);
    return result;
  },
});

/** A stop is an error with a report. Anything else, such as a provider's refusal, is left to the caller. */
async function show(agent, input, maxTurns) {
  console.log(`   > ${input}`);
  const { finalOutput, report } = await run(agent, input, { maxTurns, limits: BACKSTOP }).catch((error) => {
    if (!['max_turns', 'limit'].includes(error.report?.reason)) throw error;
    console.log(`   ${error.name}: ${error.message}`);
    return { report: error.report };
  });
  if (finalOutput !== undefined) console.log(`   ${finalOutput}`);
  const { reason, turns, toolCalls, usage, diagnosis } = report;
  console.log(`   reason: ${reason}, turns: ${turns}, tool calls: ${toolCalls}, tokens: ${usage.totalTokens}`);
  if (reason !== 'completed') console.log(`   diagnosis: ${diagnosis}`);
}

async function main() {
  const { values: flags } = parseArgs({ options: { 'max-turns': { type: 'string' } } });
  const maxTurns = resolveTurnLimit(DEFAULT_MAX_TURNS, process.env.FLYBALL_MAX_TURNS, flags['max-turns']);
  const { label, helpful, stuck } = chooseModels(process.env);
  console.log(`Model: ${label}\nmaxTurns: ${maxTurns ?? 'no limit'}`);
  const support = new Agent({ name: 'Support', instructions: 'Answer questions about orders.', tools: [getOrder] });

  console.log('\n1. A run that finishes');
  await show(support.clone({ model: helpful }), 'Where is order 42?', maxTurns);

  console.log('\n2. A runaway: it must call a tool, and the tool never helps');
  const runaway = support.clone({ model: stuck, modelSettings: { toolChoice: 'required' }, resetToolChoice: false });
  await show(runaway, 'Where is order 17?', maxTurns);
}

main().catch((error) => {
  console.error(`${error.name}: ${error.message}`);
  process.exitCode = 1;
});
