import type { Agent } from './agent.js';
import type { AgentToolInvocation } from './agent-tool.js';
import type { RunContext } from './context.js';
import type { Ended, LiveRun } from './driver/live-run.js';
import type { EventQueue } from './driver/stream.js';
import type { RunStreamEvent } from './events.js';
import type { InputGuardrailResult, OutputGuardrailResult } from './guardrail.js';
import type { RunItem, RunToolApprovalItem } from './items.js';
import type { RunReport } from './report.js';
import type { RunState } from './state.js';
import type { ToolInputGuardrailResult, ToolOutputGuardrailResult } from './tool-guardrail.js';
import type {
  AgentInputItem,
  AgentOutputItem,
  AgentOutputType,
  Loose,
  ModelResponse,
  ResolvedAgentOutput,
} from './types/index.js';
import type { Usage } from './usage.js';

/** What a run gave. All but `finalOutput` and `report` is read from `state`, and follows it if it is resumed. */
export class RunResult<TContext, TAgent extends Agent<TContext, AgentOutputType>> {
  /** Undefined while the run is going, and if it was cancelled or waits for an approval. */
  finalOutput: ResolvedAgentOutput<TAgent['outputType']> | undefined;
  declare readonly agentToolInvocation: AgentToolInvocation | undefined;
  declare readonly state: RunState<TContext, TAgent>;
  #ended?: Ended;

  /** @internal */
  constructor(state: RunState<TContext, TAgent>, ended?: Ended) {
    Object.defineProperty(this, 'state', { value: state });
    this.settle(ended);
  }

  /** @internal */
  protected settle(ended: Ended | undefined): void {
    this.#ended = ended;
    this.finalOutput = ended?.output as Loose;
  }

  /** Why the run stopped and what it did. */
  get report(): RunReport {
    return this.#ended?.report() ?? this.state.report;
  }

  get input(): string | AgentInputItem[] {
    return this.state.input;
  }

  /** The input and all that followed. It is valid as the next run's input. */
  get history(): AgentInputItem[] {
    return this.state.history;
  }

  get output(): AgentOutputItem[] {
    return this.state.output;
  }

  get newItems(): RunItem[] {
    return this.state.newItems;
  }

  get rawResponses(): ModelResponse[] {
    return this.state.rawResponses;
  }

  get lastResponseId(): string | undefined {
    return this.rawResponses.at(-1)?.responseId;
  }

  get lastAgent(): TAgent | undefined {
    return this.state.currentAgent;
  }

  get activeAgent(): TAgent | undefined {
    return this.state.currentAgent;
  }

  get interruptions(): RunToolApprovalItem[] {
    return this.#ended && !this.#ended.interrupted && this.finalOutput !== undefined
      ? []
      : this.state.getInterruptions();
  }

  get runContext(): RunContext<TContext> {
    return this.state.runContext;
  }

  get usage(): Usage {
    return this.state.usage;
  }

  get inputGuardrailResults(): InputGuardrailResult[] {
    return this.state.guardrailResults.input;
  }

  get outputGuardrailResults(): OutputGuardrailResult[] {
    return this.state.guardrailResults.output;
  }

  get toolInputGuardrailResults(): ToolInputGuardrailResult[] {
    return this.state.guardrailResults.tool_input;
  }

  get toolOutputGuardrailResults(): ToolOutputGuardrailResult[] {
    return this.state.guardrailResults.tool_output;
  }
}

/** A run in progress. It goes on whether or not it is read; leaving its stream early cancels it. */
export class StreamedRunResult<TContext, TAgent extends Agent<TContext, AgentOutputType>, TEvent = RunStreamEvent>
  extends RunResult<TContext, TAgent>
  implements AsyncIterable<TEvent>
{
  /** Resolves when the run has ended or was cancelled, and rejects if it failed. */
  readonly completed: Promise<void>;
  error: unknown = null;
  cancelled = false;
  #events: EventQueue;

  /** @internal */
  constructor(live: LiveRun) {
    super(live.state as Loose);
    this.#events = live.stream as EventQueue;
    this.completed = live.ended.then(
      (ended) => {
        this.settle(ended);
        this.cancelled = ended.cancelled;
      },
      (error) => {
        this.settle(live.failed);
        this.error = error;
        throw error;
      },
    );
    this.#events.endWith(this.completed);
  }

  get currentAgent(): TAgent | undefined {
    return this.lastAgent;
  }

  get currentTurn(): number {
    return this.state.summary.turns;
  }

  get maxTurns(): number | null {
    return this.state.summary.maxTurns;
  }

  [Symbol.asyncIterator](): AsyncIterator<TEvent> {
    return this.#events.read(false) as AsyncIterator<TEvent>;
  }

  toStream(): ReadableStream<TEvent> & AsyncIterable<TEvent> {
    return this.#events.toStream(false);
  }

  /** The answer's text as it is written. With `compatibleWithNodeStreams` it is a Node `Readable`. */
  toTextStream(options?: { compatibleWithNodeStreams?: false }): ReadableStream<string> & AsyncIterable<string>;
  toTextStream(options: { compatibleWithNodeStreams: true }): NodeReadable;
  toTextStream(options?: { compatibleWithNodeStreams?: boolean }): unknown {
    if (!options?.compatibleWithNodeStreams) return this.#events.toStream(true);
    const { Readable } = (globalThis as Loose).process.getBuiltinModule('stream');
    // A failure drops what a Node stream has read ahead.
    return Readable.fromWeb(this.#events.toStream(true), { highWaterMark: 0 });
  }
}

/** The part of Node's `Readable` that callers use, so that these types need no `@types/node`. */
type NodeReadable = AsyncIterable<Loose> & {
  pipe<T>(destination: T, options?: { end?: boolean }): T;
  on(event: string, listener: (...args: Loose[]) => void): NodeReadable;
};
