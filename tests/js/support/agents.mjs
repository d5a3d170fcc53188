// Stock agents and tools.
import { Agent, tool, Usage } from 'flyball';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from 'flyball/testing';

export const say = (text) => [assistantMessage(text)];
export const call = (name, args) => [functionCall(name, args)];
export const never = () => new Promise(() => {});
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const costing = (inputTokens, outputTokens, output) => ({
  output,
  usage: new Usage({ requests: 1, inputTokens, outputTokens }),
});

/** An agent whose model gives `respond(request, turn)`, with turns counted from 0. */
export function agentThat(name, respond, config) {
  const model = ScriptedModel.repeating(modelResponder(({ request, index }) => respond(request, index)));
  return new Agent({ name, model, ...config });
}

/** An agent on a server from chat.mjs. */
export const agentOn = ({ model }, tools = [], options = {}) => new Agent({ name: 'Clerk', model, tools, ...options });

export const callsOf = (agent) => agent.model.calls.length;

/**
 * A tool whose `seen` has `{ args, details }` for each execution, and whose `started` resolves at the first.
 * With no `execute`, each result is new.
 */
export function spyTool(name, execute, options) {
  const seen = [];
  let start;
  const started = new Promise((resolve) => {
    start = resolve;
  });
  const made = tool({
    name,
    description: name,
    strict: false,
    parameters: { type: 'object', properties: {}, additionalProperties: true },
    ...options,
    execute: (args, context, details) => {
      seen.push({ args, details });
      start();
      return execute ? execute(args, context, details) : `${name} result ${seen.length}`;
    },
  });
  return Object.assign(made, { seen, started });
}

/** Calls its one tool for as long as it may, and answers only when tools are off. */
export function runaway(name = 'Runaway', work = spyTool('work'), config = {}) {
  const respond = ({ modelSettings }, turn) =>
    modelSettings.toolChoice === 'none' ? say('best so far') : call(work.name, { input: `turn ${turn}` });
  return agentThat(name, respond, { tools: [work], ...config });
}

/** Calls its one tool, then answers with the result. */
export function usesOnce(name, work) {
  const respond = ({ input }) => {
    const last = input.at(-1);
    return last.type === 'function_call_result' ? say(last.output.text) : call(work.name, { input: name });
  };
  return agentThat(name, respond, { tools: [work] });
}

export const textsOf = (items) =>
  items.map(({ content, output, name }) => content?.[0]?.text ?? content ?? output?.text ?? `${name}()`);
