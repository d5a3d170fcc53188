import { isInstance } from './brand.js';
import type { RunContext } from './context.js';
import type { InputGuardrailResult, OutputGuardrailMetadata, OutputGuardrailResult } from './guardrail.js';
import type { RunReport } from './report.js';
import type { RunState } from './state.js';
import type { ToolInputGuardrailResult, ToolOutputGuardrailResult } from './tool-guardrail.js';
import type { AgentOutputType, AnyAgent, Loose, TextOutput, ToolCallDetails } from './types/index.js';

type State = RunState<Loose, AnyAgent>;

/** The base of every error that flyball raises. `code` is for programs, `message` for people. */
export abstract class AgentsError extends Error {
  /** @internal */
  static flyballClass = 'AgentsError';
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: `this` is the subclass on the right of `instanceof`.
    return isInstance(this, value);
  }

  readonly code: string = 'AGENTS_ERROR';
  /** The run as it stopped. Pass it to `run` to continue. */
  declare state?: State;
  /** Why the run stopped and what it had done. */
  declare report?: RunReport;

  constructor(message: string, state?: State, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    // A minifier renames our classes, so their names are spelled out. A user's subclass keeps its own.
    this.name = Object.hasOwn(new.target, 'flyballClass') ? new.target.flyballClass : new.target.name;
    // Not enumerable, so that logging an error does not print the conversation.
    if (state) Object.defineProperty(this, 'state', { value: state, writable: true, configurable: true });
  }
}

/** The call that a tool error is about. */
export type ToolInvocationErrorContext = {
  runContext?: RunContext<Loose>;
  input?: string;
  details?: Partial<ToolCallDetails>;
};
export type ToolOutputErrorContext = {
  runContext?: RunContext<Loose>;
  output?: unknown;
  details?: Partial<ToolCallDetails>;
};
export type ModelProviderErrorDetails = { status?: number; code?: string; requestId?: string; cause?: unknown };

/** The program misused the API. The message names the cause and the cure. */
export class UserError extends AgentsError {
  /** @internal */
  static override flyballClass = 'UserError';
  override readonly code: string = 'USER_ERROR';
}

/** flyball or its host failed, through no fault of the program or the model. */
export class SystemError extends AgentsError {
  /** @internal */
  static override flyballClass = 'SystemError';
  override readonly code: string = 'SYSTEM_ERROR';
}

/** The run needed more model calls than `maxTurns` allows. */
export class MaxTurnsExceededError extends AgentsError {
  /** @internal */
  static override flyballClass = 'MaxTurnsExceededError';
  override readonly code: string = 'MAX_TURNS_EXCEEDED';
}

/** The run reached one of its `limits`; `limit` is that key. */
export class LimitExceededError extends AgentsError {
  /** @internal */
  static override flyballClass = 'LimitExceededError';
  override readonly code: string = 'LIMIT_EXCEEDED';

  constructor(
    message: string,
    public limit: string,
    state?: State,
  ) {
    super(message, state);
  }
}

/** The run kept repeating itself under `loopDetection: 'stop'`. */
export class LoopDetectedError extends AgentsError {
  /** @internal */
  static override flyballClass = 'LoopDetectedError';
  override readonly code: string = 'LOOP_DETECTED';
}

/** A graph took more steps than `recursionLimit` allows. */
export class GraphRecursionError extends AgentsError {
  /** @internal */
  static override flyballClass = 'GraphRecursionError';
  override readonly code = 'GRAPH_RECURSION_LIMIT';
}

/** A newer caller took over this durable run. */
export class RunConflictError extends AgentsError {
  /** @internal */
  static override flyballClass = 'RunConflictError';
  override readonly code: string = 'RUN_CONFLICT';
}

/** A durable run's store failed. */
export class StoreError extends AgentsError {
  /** @internal */
  static override flyballClass = 'StoreError';
  override readonly code: string = 'STORE_ERROR';

  constructor(message: string, cause?: unknown) {
    super(message, undefined, cause);
  }
}

/** One of the program's callbacks did not settle in time. */
export class CallbackTimeoutError extends AgentsError {
  /** @internal */
  static override flyballClass = 'CallbackTimeoutError';
  override readonly code: string = 'CALLBACK_TIMEOUT';
}

/** The model did something that the agent does not allow, such as calling an unknown tool. */
export class ModelBehaviorError extends AgentsError {
  /** @internal */
  static override flyballClass = 'ModelBehaviorError';
  override readonly code: string = 'MODEL_BEHAVIOR';
}

/** The model declined to answer. */
export class ModelRefusalError extends AgentsError {
  /** @internal */
  static override flyballClass = 'ModelRefusalError';
  override readonly code: string = 'MODEL_REFUSAL';

  constructor(
    public refusal: string,
    state?: State,
  ) {
    super(`Model refused to produce output: ${refusal}`, state);
  }
}

/** A model call took too long or fell silent. */
export class ModelTimeoutError extends AgentsError {
  /** @internal */
  static override flyballClass = 'ModelTimeoutError';
  override readonly code = 'ETIMEDOUT';
  readonly timeoutMs: number;

  constructor({ timeoutMs, cause }: { timeoutMs: number; cause?: unknown }) {
    super(`Model call timed out after ${timeoutMs}ms.`, undefined, cause);
    this.timeoutMs = timeoutMs;
  }
}

/** The output limit cut the answer short; `partialText` is what arrived. */
export class OutputTruncatedError extends AgentsError {
  /** @internal */
  static override flyballClass = 'OutputTruncatedError';
  override readonly code: string = 'OUTPUT_TRUNCATED';

  constructor(
    message: string,
    public partialText: string,
    state?: State,
  ) {
    super(message, state);
  }
}

/** The provider refused a request or could not be reached. `code` is the provider's own, if it gave one. */
export class ModelProviderError extends AgentsError {
  /** @internal */
  static override flyballClass = 'ModelProviderError';
  override readonly code: string = 'MODEL_PROVIDER_ERROR';
  /** The HTTP status, if there was a reply. */
  readonly status?: number;
  readonly requestId?: string;

  constructor(message: string, { status, code, requestId, cause }: ModelProviderErrorDetails = {}) {
    super(message, undefined, cause);
    this.code = code ?? this.code;
    this.status = status;
    this.requestId = requestId;
  }
}

/** The conversation no longer fits the model's context window. `code` is the same for every provider. */
export class ContextOverflowError extends ModelProviderError {
  /** @internal */
  static override flyballClass = 'ContextOverflowError';
  override readonly code: string = 'CONTEXT_OVERFLOW';
}

/** The model's arguments did not fit the tool's schema. */
export class InvalidToolInputError extends ModelBehaviorError {
  /** @internal */
  static override flyballClass = 'InvalidToolInputError';
  override readonly code: string = 'INVALID_TOOL_INPUT';

  constructor(
    message: string,
    state?: State,
    public originalError?: unknown,
    public toolInvocation?: ToolInvocationErrorContext,
  ) {
    super(message, state);
  }
}

/** A tool's result did not fit its `outputSchema`. */
export class InvalidToolOutputError extends UserError {
  /** @internal */
  static override flyballClass = 'InvalidToolOutputError';
  override readonly code: string = 'INVALID_TOOL_OUTPUT';

  constructor(
    message: string,
    state?: State,
    public originalError?: unknown,
    public toolOutput?: ToolOutputErrorContext,
  ) {
    super(message, state);
  }
}

/** A tool failed and nothing turned the failure into a result; `error` is what it threw. */
export class ToolCallError extends AgentsError {
  /** @internal */
  static override flyballClass = 'ToolCallError';
  override readonly code: string = 'TOOL_CALL_FAILED';

  constructor(
    message: string,
    public error: Error,
    state?: State,
  ) {
    super(message, state, error);
  }
}

/** A tool ran past its `timeoutMs`. It may have acted. */
export class ToolTimeoutError extends AgentsError {
  /** @internal */
  static override flyballClass = 'ToolTimeoutError';
  override readonly code: string = 'TOOL_TIMEOUT';
  toolName: string;
  timeoutMs: number;

  constructor({ toolName, timeoutMs, state }: { toolName: string; timeoutMs: number; state?: State }) {
    super(`Tool '${toolName}' timed out after ${timeoutMs}ms.`, state);
    this.toolName = toolName;
    this.timeoutMs = timeoutMs;
  }
}

/** A guardrail threw `error` instead of giving a verdict. */
export class GuardrailExecutionError extends AgentsError {
  /** @internal */
  static override flyballClass = 'GuardrailExecutionError';
  override readonly code: string = 'GUARDRAIL_FAILED';

  constructor(
    message: string,
    public error: Error,
    state?: State,
  ) {
    super(message, state, error);
  }
}

/** An input guardrail stopped the run. */
export class InputGuardrailTripwireTriggered extends AgentsError {
  /** @internal */
  static override flyballClass = 'InputGuardrailTripwireTriggered';
  override readonly code: string = 'INPUT_GUARDRAIL_TRIPPED';

  constructor(
    message: string,
    public result: InputGuardrailResult,
    state?: State,
  ) {
    super(message, state);
  }
}

/** An output guardrail blocked the final output. */
export class OutputGuardrailTripwireTriggered<
  TMeta extends OutputGuardrailMetadata = OutputGuardrailMetadata,
  TOutput extends AgentOutputType = TextOutput,
> extends AgentsError {
  /** @internal */
  static override flyballClass = 'OutputGuardrailTripwireTriggered';
  override readonly code: string = 'OUTPUT_GUARDRAIL_TRIPPED';

  constructor(
    message: string,
    public result: OutputGuardrailResult<TMeta, TOutput>,
    state?: State,
  ) {
    super(message, state);
  }
}

/** A tool's input guardrail stopped the run. It arrives as the `error` of a `ToolCallError`. */
export class ToolInputGuardrailTripwireTriggered extends AgentsError {
  /** @internal */
  static override flyballClass = 'ToolInputGuardrailTripwireTriggered';
  override readonly code: string = 'TOOL_INPUT_GUARDRAIL_TRIPPED';

  constructor(
    message: string,
    public result: ToolInputGuardrailResult,
    state?: State,
  ) {
    super(message, state);
  }
}

/** A tool's output guardrail stopped the run. It arrives as the `error` of a `ToolCallError`. */
export class ToolOutputGuardrailTripwireTriggered extends AgentsError {
  /** @internal */
  static override flyballClass = 'ToolOutputGuardrailTripwireTriggered';
  override readonly code: string = 'TOOL_OUTPUT_GUARDRAIL_TRIPPED';

  constructor(
    message: string,
    public result: ToolOutputGuardrailResult,
    state?: State,
  ) {
    super(message, state);
  }
}
