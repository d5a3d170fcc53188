// What the helpers run: an agent, or a flow.
import { UserError } from '../errors.js';
import { checkValue, either, FUNCTION } from '../options.js';
import type { RunResult } from '../result.js';
import { run } from '../run.js';
import type { AnyAgent, Loose } from '../types/index.js';

/**
 * Starts a flow, or goes on with it when `input` is its state. It must pass `options` on.
 *
 * @example
 * (input, options) => loop([writer, critic], input, { ...options, maxIterations: 5 })
 */
export type FlowStarter<TResult = Pick<RunResult<Loose, AnyAgent>, 'state' | 'report'> & { finalOutput: unknown }> = (
  input: Loose,
  options: Loose,
) => Promise<TResult>;

export function starterOf(where: string, subject: AnyAgent | FlowStarter<Loose>): FlowStarter {
  checkValue(where, 'agent', subject, either([(it) => (it as Loose)?.asTool, 'an Agent'], FUNCTION));
  if (typeof subject !== 'function') return (input, options) => run(subject, input, options);
  return async (input, options) => {
    const result = await subject(input, options);
    if (result?.report?.runId === options.runId) return result;
    const cure = 'Pass its `options` on, as in (input, options) => flow.run(input, options).';
    throw new UserError(`${where}: the function must give the result of a flow that ran on the journal. ${cure}`);
  };
}
