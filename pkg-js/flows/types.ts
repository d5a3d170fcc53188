import type { LimitedRunStreamEvent } from '../events.js';
import type { RunResult, StreamedRunResult } from '../result.js';
import type { NonStreamRunOptions, RunErrorHandlerInput, RunErrorKind } from '../run-options.js';
import type { RunState } from '../state.js';
import type { AgentInputItem, AnyAgent, Awaitable, Loose, ToolCallDetails } from '../types/index.js';

/** A flow as it stopped. Pass it in place of the input to go on. */
export type FlowState<TContext = Loose> = RunState<TContext, AnyAgent>;

/** Gives the flow's output in place of the error, or nothing to let the error through. */
export type FlowErrorHandler<TContext, TOutput> = (
  input: RunErrorHandlerInput<TContext, AnyAgent>,
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler that only logs has no return statement.
) => Awaitable<{ finalOutput: TOutput } | (TOutput & string) | void>;

/** The options of `run`. `limits` bound the whole flow; `maxTurns` and `wrapUp` apply to each agent that it runs. */
export type FlowOptions<TContext, TOutput, TMoreErrors extends string = never> = Omit<
  NonStreamRunOptions<TContext>,
  'stream' | 'errorHandlers'
> & { errorHandlers?: Partial<Record<RunErrorKind | TMoreErrors | 'default', FlowErrorHandler<TContext, TOutput>>> };

/** A part of a flow began or ended. `node` is a graph's node, a loop's or a goal's agent, or `judge`. */
export type FlowEvent = {
  type: 'flow_event';
  name: 'node_started' | 'node_finished';
  node: string;
  step: number;
  /** A graph node's update. */
  update?: object;
};

/** An agent's event carries the `node` that it came from, since parallel nodes share the stream. */
export type FlowStreamEvent = FlowEvent | (LimitedRunStreamEvent & { node?: string });

export type FlowResult<TOutput, TContext = Loose> = Omit<RunResult<TContext, AnyAgent>, 'finalOutput'> & {
  /** Undefined if the flow waits for an approval or was cancelled. */
  finalOutput: TOutput | undefined;
};

export type StreamedFlowResult<TOutput, TContext = Loose> = FlowResult<TOutput, TContext> &
  Pick<StreamedRunResult<TContext, AnyAgent>, 'completed' | 'error' | 'cancelled' | 'toTextStream'> &
  AsyncIterable<FlowStreamEvent> & { toStream(): ReadableStream<FlowStreamEvent> };

/** What a graph's node or a goal's judge works with. */
export type FlowStep<TContext = Loose> = {
  /** Runs an agent within the flow's budget. When the flow resumes, a run that had finished gives its old result. */
  run<TAgent extends AnyAgent>(
    agent: TAgent,
    input: string | AgentInputItem[],
    options?: Omit<NonStreamRunOptions<TContext, TAgent>, 'store' | 'runId' | 'details'>,
  ): Promise<RunResult<TContext, TAgent>>;
  readonly context: TContext;
  /** Fires when the flow stops before this step has ended. */
  readonly signal: AbortSignal;
  /** The same each time that this step is tried. */
  readonly idempotencyKey: string;
  /** Pass it as `details` to another flow, to make that a part of this one. */
  readonly details: Partial<ToolCallDetails>;
};
