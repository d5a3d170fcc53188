// Runs a real model. See docs/models.md:
//   FLYBALL_LIVE_URL=http://127.0.0.1:8080/v1 node --test tests/live/live.test.mjs
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, anthropic, gemini, MaxTurnsExceededError, openaiChat, openaiResponses, run, tool } from 'flyball';

const {
  FLYBALL_LIVE_URL: baseURL,
  FLYBALL_LIVE_KEY: apiKey = '',
  FLYBALL_LIVE_MODEL: modelName = 'local',
  FLYBALL_LIVE_PROTOCOLS: protocolList = 'chat,responses,anthropic',
} = process.env;
const MODELS = { chat: openaiChat, responses: openaiResponses, anthropic, gemini };
const protocols = protocolList.split(',');
const skip = !baseURL && 'set FLYBALL_LIVE_URL to run it';

function clerk(protocol, answer, { toolChoice, ...options } = {}) {
  const orders = [];
  const lookup = tool({
    name: 'lookup_order',
    description: 'Look up the status of an order by its id.',
    parameters: {
      type: 'object',
      properties: { id: { type: 'string' } },
      required: ['id'],
      additionalProperties: false,
    },
    execute({ id }) {
      orders.push(id);
      return answer;
    },
  });
  const agent = new Agent({
    name: 'Clerk',
    instructions:
      'You help customers with their orders. Use the tool to look an order up, then answer in one sentence.',
    model: MODELS[protocol](modelName, { baseURL, apiKey }),
    modelSettings: { temperature: 0, maxTokens: 60, toolChoice },
    tools: [lookup],
    ...options,
  });
  return { agent, orders };
}

async function ask(agent, options) {
  const result = await run(agent, 'Where is my order A17?', options);
  let streamed = '';
  if (options.stream) {
    for await (const { data } of result) if (data?.type === 'output_text_delta') streamed += data.delta;
    await result.completed;
  }
  return { result, streamed };
}

for (const protocol of protocols) {
  for (const stream of [false, true]) {
    const title = `${protocol}, ${stream ? 'streamed' : 'plain'}`;

    test(`${title}: an order is answered from the tool's result`, { skip }, async (t) => {
      const { agent, orders } = clerk(protocol, 'Order A17 has shipped and is now in Rotterdam.');
      const { result, streamed } = await ask(agent, { stream, maxTurns: 4 });
      const { turns, usage } = result.report;
      t.diagnostic(`${turns} turns, ${usage.inputTokens} in, ${usage.outputTokens} out: ${result.finalOutput}`);
      assert.equal(orders[0], 'A17');
      assert.match(result.finalOutput, /Rotterdam/);
      if (stream) assert.ok(streamed.endsWith(result.finalOutput));
    });

    if (protocol !== protocols[0]) continue;
    test(`${title}: a tool that never helps ends at maxTurns`, { skip }, async (t) => {
      const forced = { toolChoice: 'required', resetToolChoice: false };
      const { agent, orders } = clerk(protocol, 'The order system is busy. Call lookup_order again.', forced);
      // llama.cpp allows prose before a required call, and some chat templates forbid a call after a result.
      // So the history is trimmed to the question, as an overeager context filter would, and the model asks again.
      const callModelInputFilter = ({ modelData }) => ({ ...modelData, input: modelData.input.slice(0, 1) });
      const error = await ask(agent, { stream, maxTurns: 2, callModelInputFilter }).catch((error) => error);
      assert.ok(error instanceof MaxTurnsExceededError, error.message ?? error.result.finalOutput);
      t.diagnostic(`${error.message}; ${orders.length} calls; ${error.report.diagnosis}`);
      assert.equal(error.report.turns, 2);
      assert.ok(orders.length >= 2);
    });
  }
}
