import type { RunContext } from '../context.js';
import type { ToolTimeoutError } from '../errors.js';
import type { RunToolApprovalItem, RunToolCallOutputItem } from '../items.js';
import type {
  ToolInputGuardrailDefinition,
  ToolInputGuardrailInit,
  ToolOutputGuardrailDefinition,
  ToolOutputGuardrailInit,
} from '../tool-guardrail.js';
import type { AnyAgent, Awaitable, Loose, ProviderData, UnknownContext } from './aliases.js';
import type { FunctionCallItem } from './items.js';
import type { AnyStandardSchema, JsonObjectSchema, StandardSchemaOutput } from './schema.js';

/** What a tool learns about the call that it serves. Pass it to `run` as `details` to nest that run in this one. */
export type ToolCallDetails = {
  toolCall: FunctionCallItem;
  /** Aborts when the call times out or the run ends. */
  signal: AbortSignal;
  /** The same for this call in every resumption of the run. Hand it to the service that you call. */
  idempotencyKey: string;
  resumeState?: string;
};

export type ToolInputParameters = undefined | AnyStandardSchema | JsonObjectSchema;
export type ToolOutputSchema = AnyStandardSchema | JsonObjectSchema;

/** The first argument of `execute`, for a given `parameters`. */
export type ToolExecuteArgument<TParameters extends ToolInputParameters> = TParameters extends AnyStandardSchema
  ? StandardSchemaOutput<TParameters>
  : TParameters extends JsonObjectSchema
    ? unknown
    : string;

export type ToolResult<TSchema, Otherwise> = TSchema extends AnyStandardSchema
  ? StandardSchemaOutput<TSchema>
  : TSchema extends JsonObjectSchema
    ? unknown
    : Otherwise;

export type ToolApprovalFunction<TParameters extends ToolInputParameters> = (
  runContext: RunContext,
  input: ToolExecuteArgument<TParameters>,
  callId?: string,
) => Awaitable<boolean>;
export type ToolEnabledFunction<Context = UnknownContext> = (
  runContext: RunContext<Context>,
  agent: AnyAgent,
) => Promise<boolean>;
export type EnabledOption<Context = UnknownContext> =
  boolean | ((args: { runContext: RunContext<Context>; agent: AnyAgent }) => Awaitable<boolean>);
export type ToolErrorFunction<Context = UnknownContext, Result = string> = (
  context: RunContext<Context>,
  error: unknown,
  details?: ToolCallDetails,
) => Awaitable<Result>;
export type FunctionToolTimeoutBehavior = 'error_as_result' | 'raise_exception';
export type ToolTimeoutErrorFunction<Context = UnknownContext, Result = string> = (
  context: RunContext<Context>,
  error: ToolTimeoutError,
  details?: ToolCallDetails,
) => Awaitable<Result>;

export type ToolOptions<
  TParameters extends ToolInputParameters,
  Context = UnknownContext,
  TOutputSchema extends ToolOutputSchema | undefined = undefined,
> = {
  /** Characters other than letters and digits become `_`. Default: the name of `execute`. */
  name?: string;
  description: string;
  /** A Standard Schema or a JSON Schema for an object. Arguments are checked against it before `execute`. */
  parameters: TParameters;
  /** Whether the provider is asked to hold the model to the schema. Default true. */
  strict?: boolean;
  /** Checks what `execute` returns. With it, a failure or a timeout ends the run unless a function handles it. */
  outputSchema?: TOutputSchema;
  execute: (
    input: ToolExecuteArgument<TParameters>,
    context: RunContext<Context>,
    details: ToolCallDetails,
  ) => Awaitable<ToolResult<TOutputSchema, unknown>>;
  /** Turns a failure into the result that the model reads. `null` lets the failure end the run. */
  errorFunction?: ToolErrorFunction<Context, ToolResult<TOutputSchema, string>> | null;
  /** Pauses the run until the call is approved or rejected. */
  needsApproval?: boolean | ToolApprovalFunction<TParameters>;
  /** Asked each turn. The model does not see a disabled tool. */
  isEnabled?: EnabledOption<Context>;
  /** Default 5 minutes. Past it `details.signal` aborts, and the run goes on without waiting. */
  timeoutMs?: number;
  timeoutBehavior?: FunctionToolTimeoutBehavior;
  timeoutErrorFunction?: ToolTimeoutErrorFunction<Context, ToolResult<TOutputSchema, string>>;
  inputGuardrails?: ToolInputGuardrailInit<Context>[];
  outputGuardrails?: ToolOutputGuardrailInit<Context>[];
  /** A longer result is cut, with a note to the model. Default 1,000,000. */
  maxResultBytes?: number;
  /** Says that running a call twice is harmless, so one whose outcome is unknown may run again. */
  idempotent?: boolean;
  /**
   * Looks up a call whose outcome is unknown. Return its result if it took effect, `NOT_RUN` if it surely did not, and
   * `undefined` or `null` if you cannot tell.
   */
  reconcile?: (input: ToolExecuteArgument<TParameters>, details: ToolCallDetails) => unknown;
  /** For a `Model` of your own, which finds it on the tool in each request. */
  providerData?: ProviderData;
};
export type ToolOptionsWithGuardrails<
  TParameters extends ToolInputParameters,
  Context = UnknownContext,
  TOutputSchema extends ToolOutputSchema | undefined = undefined,
> = ToolOptions<TParameters, Context, TOutputSchema>;

/** What `tool()` returns. An object of this shape built by hand works too. */
export type FunctionTool<
  Context = UnknownContext,
  TParameters extends ToolInputParameters = undefined,
  Result = unknown,
> = {
  type: 'function';
  name: string;
  description: string;
  parameters: JsonObjectSchema;
  strict: boolean;
  outputSchema?: JsonObjectSchema;
  providerData?: ProviderData;
  /** Checks the JSON text `input` and executes the tool. Approval, guardrails and the timeout belong to a run. */
  invoke: (
    runContext: RunContext<Context>,
    input: string,
    details?: Partial<ToolCallDetails>,
  ) => Promise<string | Result>;
  errorFunction?: ToolErrorFunction<Context, string | Result> | null;
  needsApproval: (...args: Parameters<ToolApprovalFunction<TParameters>>) => Promise<boolean>;
  isEnabled: ToolEnabledFunction<Context>;
  timeoutMs?: number;
  timeoutBehavior?: FunctionToolTimeoutBehavior;
  timeoutErrorFunction?: ToolTimeoutErrorFunction<Context, Result>;
  inputGuardrails?: ToolInputGuardrailDefinition<Context>[];
  outputGuardrails?: ToolOutputGuardrailDefinition<Context>[];
  maxResultBytes?: number;
  idempotent?: boolean;
  reconcile?: (input: Loose, details: ToolCallDetails) => unknown;
};
export type AnyFunctionTool = FunctionTool<Loose, Loose, Loose>;

/** A tool that the provider runs. `providerData` is its declaration. */
export type HostedTool = { type: 'hosted_tool'; name: string; providerData?: ProviderData };

export type Tool<Context = UnknownContext> = FunctionTool<Context, Loose, Loose> | HostedTool;

/** One call's outcome, as a `toolUseBehavior` function receives it. */
export type FunctionToolResult<
  Context = UnknownContext,
  TParameters extends ToolInputParameters = Loose,
  Result = Loose,
> =
  | {
      type: 'function_output';
      tool: FunctionTool<Context, TParameters, Result>;
      output: unknown;
      runItem: RunToolCallOutputItem;
    }
  | { type: 'function_approval'; tool: FunctionTool<Context, TParameters, Result>; runItem: RunToolApprovalItem };
