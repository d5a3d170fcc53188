import { UserError } from '../errors.js';
import { checkValue, integerFrom, listOf, OBJECT } from '../options.js';
import { RunState } from '../state.js';
import { tool } from '../tool.js';
import type { AgentInputItem, AnyAgent, Loose, ResolvedAgentOutput } from '../types/index.js';
import { type Flow, startFlow } from './start.js';
import { typedAnswer } from './step.js';
import type { FlowOptions, FlowResult, FlowState, StreamedFlowResult } from './types.js';

/** Give it to the agent that decides when a `loop` is over. Once it has run, no model is called again. */
export const exitLoop = /* @__PURE__ */ tool({
  name: 'exit_loop',
  description: 'Ends the loop. Call it only when the work is finished and needs no further round.',
  parameters: { type: 'object', properties: {}, required: [], additionalProperties: false },
  idempotent: true,
  execute: () => 'Exit requested.',
});

type OutputOf<TAgent extends AnyAgent> = ResolvedAgentOutput<TAgent['outputType']>;

export type LoopOptions<TOutput = string, TContext = Loose> = FlowOptions<TContext, TOutput> & {
  /** The most passes over all the agents. On a resumed loop it is a new total. */
  maxIterations: number;
};

/** Undefined if the loop waits for an approval, was cancelled, or was ended by an error handler. */
export type LoopProgress<TOutput = string> = {
  iterations?: number;
  /** Each agent's latest answer, in the order of the agents. */
  outputs?: (TOutput | undefined)[];
};

/**
 * Runs agents in turn on one history, until one calls `exitLoop` or `maxIterations` have passed.
 * `finalOutput` is the last answer that any of them gave.
 *
 * @example
 * const { outputs, report } = await loop([writer, critic], 'A slogan for a bakery', { maxIterations: 5 });
 */
export function loop<TAgent extends AnyAgent, TContext = Loose>(
  agents: readonly TAgent[],
  input: string | AgentInputItem[] | FlowState<TContext>,
  options: LoopOptions<OutputOf<TAgent>, TContext> & { stream?: false },
): Promise<FlowResult<OutputOf<TAgent>, TContext> & LoopProgress<OutputOf<TAgent>>>;
export function loop<TAgent extends AnyAgent, TContext = Loose>(
  agents: readonly TAgent[],
  input: string | AgentInputItem[] | FlowState<TContext>,
  options: LoopOptions<OutputOf<TAgent>, TContext> & { stream: true },
): Promise<StreamedFlowResult<OutputOf<TAgent>, TContext> & LoopProgress<OutputOf<TAgent>>>;
export async function loop(agents: readonly AnyAgent[], input: unknown, given: Loose = {}): Promise<Loose> {
  checkValue(
    'loop',
    'agents',
    agents,
    listOf('agents', (agent) => agent.asTool),
  );
  if (!agents.length) throw new UserError('loop: `agents` is empty. Give it at least one agent.');
  checkValue('loop', 'options', given, OBJECT);
  const { maxIterations: bound, ...options } = given;
  if (bound !== undefined || !(input instanceof RunState)) checkValue('loop', 'maxIterations', bound, integerFrom(0));
  const flow: Flow = {
    spec: { kind: 'loop', bound, exitTool: exitLoop.name, agents: agents.map(({ name }) => name) },
    work: (job, step) => step.runOnHistory(agents[job.agent]),
    async finish(output) {
      if (!output) return {};
      const outputs = await Promise.all(agents.map((agent, at) => typedAnswer(agent, output.answers[at] ?? null)));
      return { finalOutput: outputs[output.last], outputs, iterations: output.iterations };
    },
  };
  return startFlow(flow, input, options);
}
