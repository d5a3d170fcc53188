import type { RunContext } from './context.js';
import type {
  LimitExceededError,
  LoopDetectedError,
  MaxTurnsExceededError,
  ModelBehaviorError,
  ModelRefusalError,
  OutputTruncatedError,
} from './errors.js';
import type { InputGuardrail, OutputGuardrail } from './guardrail.js';
import type { HandoffInputFilter } from './handoff.js';
import type { RunItem } from './items.js';
import { checkModelSettings } from './model-settings.js';
import type { Provider } from './models/provider.js';
import type { WireModel } from './models/wire-model.js';
import {
  ANYTHING,
  BOOLEAN,
  checkOptions,
  either,
  FUNCTION,
  guardrailList,
  listOf,
  NAME,
  OBJECT,
  oneOf,
  type Rule,
  STRING,
} from './options.js';
import type { RateLimit } from './rate-limit.js';
import type { LimitName, RunObserver, RunReport } from './report.js';
import type { Session, SessionInputCallback } from './session.js';
import type { RunState } from './state.js';
import type { Store } from './stores/store.js';
import type { TracingConfig } from './tracing.js';
import type {
  AgentInputItem,
  AgentOutputItem,
  AgentOutputType,
  AnyAgent,
  Awaitable,
  Loose,
  Model,
  ModelResponse,
  ModelSettings,
  ResolvedAgentOutput,
  ToolCallDetails,
} from './types/index.js';

/** One budget for a run and every run under it. `null` lifts a limit. */
export type RunLimits = Partial<Record<Exclude<LimitName, 'requestsPerMinute'>, number | null>> & {
  requestsPerMinute?: number | RateLimit | null;
};

export type RunErrorKind = 'maxTurns' | 'limit' | 'loop' | 'modelRefusal' | 'invalidFinalOutput' | 'outputTruncated';

export type RunErrorData<TContext, TAgent extends AnyAgent> = {
  input: string | AgentInputItem[];
  newItems: RunItem[];
  history: AgentInputItem[];
  output: AgentOutputItem[];
  rawResponses: ModelResponse[];
  lastAgent?: TAgent;
  state?: RunState<TContext, TAgent>;
};

export type RunErrorHandlerInput<TContext, TAgent extends AnyAgent> = {
  error:
    | MaxTurnsExceededError
    | LimitExceededError
    | LoopDetectedError
    | ModelRefusalError
    | ModelBehaviorError
    | OutputTruncatedError;
  context: RunContext<TContext>;
  runData: RunErrorData<TContext, TAgent>;
  report: RunReport;
};

export type RunErrorHandlerResult<TAgent extends AnyAgent> = {
  finalOutput: ResolvedAgentOutput<TAgent['outputType']>;
  includeInHistory?: boolean;
};

/** Returns the run's output in place of the error, or nothing to let the error through. */
export type RunErrorHandler<TContext, TAgent extends AnyAgent> = (
  input: RunErrorHandlerInput<TContext, TAgent>,
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler that only logs has no return statement.
) => Awaitable<RunErrorHandlerResult<TAgent> | string | void>;

export type RunErrorHandlers<TContext, TAgent extends AnyAgent> = Partial<
  Record<RunErrorKind | 'default', RunErrorHandler<TContext, TAgent>>
>;

export type ModelInputData = { input: AgentInputItem[]; instructions?: string };
export type CallModelInputFilterArgs<TContext = unknown> = {
  modelData: ModelInputData;
  agent: AnyAgent;
  context: TContext | undefined;
};
export type CallModelInputFilter<TContext = unknown> = (
  args: CallModelInputFilterArgs<TContext>,
) => Awaitable<ModelInputData>;

export type ToolErrorKind = 'approval_rejected' | 'tool_not_found';
export type ToolErrorFormatterArgs<TContext = unknown> = {
  kind: ToolErrorKind;
  toolType: 'function';
  toolName: string;
  callId: string;
  defaultMessage: string;
  runContext: RunContext<TContext>;
};
export type ToolErrorFormatter<TContext = unknown> = (
  args: ToolErrorFormatterArgs<TContext>,
) => Awaitable<string | undefined>;

export type OutputGuardrailBlockedMessageArgs<TContext = unknown> = {
  defaultMessage: string;
  guardrailName: string;
  agent: AnyAgent;
  runContext: RunContext<TContext>;
};
export type OutputGuardrailBlockedMessageFormatter<TContext = unknown> = (
  args: OutputGuardrailBlockedMessageArgs<TContext>,
) => Awaitable<string | undefined>;

export type ToolExecutionConfig = { maxFunctionToolConcurrency?: number | null; preApprovalInputGuardrails?: boolean };
export type ToolNotFoundBehavior = 'raise_error' | 'return_error_to_model';
export type ToolNameCollisionPolicy = 'error';
export type ReasoningItemIdPolicy = 'preserve';

/** What can be set on a runner, and again on one run. */
type SharedOptions<TContext> = {
  /** The most model calls, 10 by default. `null` or `Infinity` lifts it. On a resumed run it is a new total. */
  maxTurns?: number | null;
  limits?: RunLimits;
  /** Spends the last allowed turn, with tools off, on the best answer so far. */
  wrapUp?: boolean;
  /** Tells the model, too, when a limit is 80% used. */
  warnModel?: boolean;
  loopDetection?: 'report' | 'stop' | 'off';
  observers?: RunObserver[];
  sessionInputCallback?: SessionInputCallback;
  callModelInputFilter?: CallModelInputFilter<TContext>;
  toolErrorFormatter?: ToolErrorFormatter<TContext>;
  outputGuardrailBlockedMessage?: string | OutputGuardrailBlockedMessageFormatter<TContext>;
  toolExecution?: ToolExecutionConfig;
  toolNotFoundBehavior?: ToolNotFoundBehavior;
  toolNameCollisionPolicy?: ToolNameCollisionPolicy;
  reasoningItemIdPolicy?: ReasoningItemIdPolicy;
  tracing?: TracingConfig;
};

export type RunConfig = SharedOptions<Loose> & {
  model?: string | Model | WireModel;
  modelProvider?: Provider;
  modelSettings?: ModelSettings;
  handoffInputFilter?: HandoffInputFilter;
  inputGuardrails?: InputGuardrail[];
  outputGuardrails?: OutputGuardrail<AgentOutputType>[];
  tracingDisabled?: boolean;
  traceIncludeSensitiveData?: boolean;
  workflowName?: string;
  traceId?: string;
  groupId?: string;
  traceMetadata?: Record<string, string>;
};

type RunOptions<TContext, TAgent extends AnyAgent> = SharedOptions<TContext> & {
  context?: TContext | RunContext<TContext>;
  signal?: AbortSignal;
  session?: Session;
  errorHandlers?: RunErrorHandlers<TContext, TAgent>;
  /** Journals the run under `runId`. Calling it again continues it. */
  store?: Store;
  runId?: string;
  /** The third argument of a tool's `execute`. It makes this run part of the tool's run, and of its budget. */
  details?: Partial<ToolCallDetails>;
};

export type StreamRunOptions<TContext = undefined, TAgent extends AnyAgent = AnyAgent> = RunOptions<
  TContext,
  TAgent
> & {
  stream: true;
};
export type NonStreamRunOptions<TContext = undefined, TAgent extends AnyAgent = AnyAgent> = RunOptions<
  TContext,
  TAgent
> & { stream?: false };
export type IndividualRunOptions<TContext = undefined, TAgent extends AnyAgent = AnyAgent> =
  StreamRunOptions<TContext, TAgent> | NonStreamRunOptions<TContext, TAgent>;

/** A runner's configuration under one run's options. */
export type Settings = RunConfig & RunOptions<Loose, AnyAgent> & { stream?: boolean };

function having(what: string, ...methods: string[]): Rule {
  return [(value) => methods.every((method) => FUNCTION[0]((value as Loose)?.[method])), what];
}

// The loop reads the limits, so their values are checked there.
function sharedRules(): Record<string, Rule> {
  return {
    maxTurns: ANYTHING,
    limits: OBJECT,
    loopDetection: ANYTHING,
    wrapUp: BOOLEAN,
    warnModel: BOOLEAN,
    observers: listOf('{ onStep, onWarning, around }', (it) => it.onStep ?? it.onWarning ?? it.around),
    sessionInputCallback: FUNCTION,
    callModelInputFilter: FUNCTION,
    toolErrorFormatter: FUNCTION,
    outputGuardrailBlockedMessage: either(NAME, FUNCTION),
    toolExecution: OBJECT,
    toolNotFoundBehavior: oneOf('raise_error', 'return_error_to_model'),
    toolNameCollisionPolicy: oneOf('error'),
    reasoningItemIdPolicy: oneOf('preserve'),
    tracing: OBJECT,
  };
}

function checkToolExecution(config: ToolExecutionConfig | undefined): void {
  if (config) {
    checkOptions('toolExecution', config, {
      maxFunctionToolConcurrency: ANYTHING,
      preApprovalInputGuardrails: BOOLEAN,
    });
  }
}

export function checkRunConfig(config: RunConfig): void {
  checkOptions('Runner', config, {
    ...sharedRules(),
    model: either(STRING, OBJECT),
    modelProvider: having('a model provider', 'getModel'),
    modelSettings: OBJECT,
    handoffInputFilter: FUNCTION,
    inputGuardrails: guardrailList('execute'),
    outputGuardrails: guardrailList('execute'),
    tracingDisabled: BOOLEAN,
    traceIncludeSensitiveData: BOOLEAN,
    workflowName: STRING,
    traceId: STRING,
    groupId: STRING,
    traceMetadata: OBJECT,
  });
  checkModelSettings(config.modelSettings);
  checkToolExecution(config.toolExecution);
}

let runRules: Record<string, Rule> | undefined;

export function checkRunOptions(options: Settings): void {
  runRules ??= {
    ...sharedRules(),
    stream: BOOLEAN,
    context: ANYTHING,
    signal: either(having('an AbortSignal', 'addEventListener', 'removeEventListener'), oneOf(null)),
    session: having('a Session', 'getItems', 'addItems'),
    errorHandlers: OBJECT,
    store: having('a store from flyball/stores', 'read', 'append'),
    runId: NAME,
    details: OBJECT,
  };
  checkOptions('run', options, runRules, options.store ? ['runId'] : []);
  checkToolExecution(options.toolExecution);
  if (options.errorHandlers) {
    const keys = ['maxTurns', 'limit', 'loop', 'modelRefusal', 'invalidFinalOutput', 'outputTruncated', 'default'];
    checkOptions('errorHandlers', options.errorHandlers, Object.fromEntries(keys.map((key) => [key, FUNCTION])));
  }
}
