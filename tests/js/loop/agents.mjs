// Agents and tools for the tests of the loop.
import { Agent, tool } from 'flyball';

const ANY_OBJECT = { type: 'object', properties: {}, additionalProperties: true };

/** A tool whose `seen` has `{ args, details }` for each execution, and whose `started` resolves at the first. */
export function spyTool(name, execute = () => 'done', options = {}) {
  const seen = [];
  let start;
  const started = new Promise((resolve) => {
    start = resolve;
  });
  const made = tool({
    name,
    description: name,
    parameters: ANY_OBJECT,
    strict: false,
    ...options,
    execute: (args, context, details) => {
      seen.push({ args, details });
      start();
      return execute(args, context, details);
    },
  });
  return Object.assign(made, { seen, started });
}

export const never = () => new Promise(() => {});

export const agentOn = ({ model }, tools = [], options = {}) => new Agent({ name: 'Clerk', model, tools, ...options });
