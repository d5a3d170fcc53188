/** `unknown`: the call timed out, was aborted or was running at a crash, and may have acted. */
export type EffectStatus = 'ok' | 'error' | 'not_run' | 'unknown';

/** One tool call that the model asked for, at any depth. */
export type RunEffect = { tool: string; callId: string; idempotencyKey: string; args: unknown; status: EffectStatus };

export type RunReason =
  | 'completed'
  | 'max_turns'
  | 'limit'
  | 'loop'
  | 'interrupted'
  | 'aborted'
  | 'error'
  | 'recursion_limit'
  | 'max_iterations'
  | 'paused'
  | 'cleared'
  /** Only in a saved run that has not stopped: it is still going, or its process died. */
  | 'running';

export type LimitName =
  'totalTurns' | 'toolCalls' | 'tokens' | 'costUsd' | 'durationMs' | 'idleMs' | 'requestsPerMinute' | 'depth';

export type TokenCounts = {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  cachedTokens: number;
  reasoningTokens: number;
  /** The provider left some of it out, so it holds an estimate. */
  estimated: boolean;
};

/** Why a run stopped and what it did. Its totals count every run under it, and every resumption. */
export type RunReport = {
  reason: RunReason;
  /** The key of `limits` that was reached. */
  limit?: LimitName;
  /** The message of the stop, even if a handler took it. */
  message?: string;
  runId: string;
  turns: number;
  /** The turns that `maxTurns` counts: those of nested runs are left out. */
  ownTurns: number;
  maxTurns: number | null;
  limits?: Partial<Record<LimitName, number | null>>;
  /** Calls that started. */
  toolCalls: number;
  toolErrors: number;
  usage: TokenCounts & { requests: number };
  /** Absent if any model had no `price`. */
  costUsd?: number;
  /** Time spent running. Time between a stop and its resumption does not count. */
  elapsedMs: number;
  lastAgent: string;
  lastToolError?: string;
  effects: RunEffect[];
  /** The runs under this one, and how each ended. */
  nested: { agent: string; callId: string | null; reason: RunReason; turns: number }[];
  /** A sentence on the stop's likely cause. */
  diagnosis: string;
  /** The diagnosis as a word, for programs. */
  cause?: 'repeating' | 'failing_tool' | 'bad_arguments' | 'handoff_cycle' | 'empty_results' | 'progress' | 'no_calls';
};

/** A run, a model call or a tool call. */
export type RunStep = {
  /** Stays the same across resumptions. */
  id: string;
  parentId: string | null;
  kind: 'run' | 'model' | 'tool';
  /** The tool's name, or else the agent's. */
  name: string;
  /** On the run's own clock, which starts at 0 and stands still while it is stopped. */
  startMs: number;
  endMs: number | null;
  status: EffectStatus | RunReason | 'waiting' | 'stopped';
  usage?: TokenCounts;
  costUsd?: number | null;
  responseId?: string | null;
  /** Of a live model call. For a custom model, these are its `modelId` and `provider`. */
  model?: string;
  protocol?: string;
  callId?: string;
  arguments?: string;
  result?: string | null;
};

export type BudgetWarning = { type: 'budget_warning'; limit: LimitName; used: number; max: number };

/**
 * Watches a whole tree of runs, plain or streamed. Step ids repeat from one tree to the next, so an observer that
 * serves several keeps its data in a `WeakMap` under `tree`, which is only a key.
 */
export type RunObserver = {
  /** Called when a step starts and when it ends. A throw fails the run. */
  onStep?(step: RunStep, tree: object): void;
  onWarning?(warning: BudgetWarning): void;
  /** Wraps each model request and tool execution. It must call `work` once. */
  around?(step: RunStep, work: () => Promise<void>, tree: object): unknown;
};
