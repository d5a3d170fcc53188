import type { RunContext } from './context.js';
import { InvalidToolInputError, InvalidToolOutputError } from './errors.js';
import {
  ANYTHING,
  BOOLEAN,
  checkOptions,
  checkValue,
  DURATION,
  either,
  FUNCTION,
  guardrailList,
  integerFrom,
  NAME,
  OBJECT,
  oneOf,
  STRING,
} from './options.js';
import { type CompiledSchema, compileSchema, type Parsed, parseText } from './schema/index.js';
import { defineToolInputGuardrail, defineToolOutputGuardrail } from './tool-guardrail.js';
import { isSensitiveDataLoggingEnabled } from './tracing.js';
import type {
  AnyAgent,
  AnyFunctionTool,
  Awaitable,
  FunctionTool,
  Loose,
  ToolCallDetails,
  ToolErrorFunction,
  ToolInputParameters,
  ToolOptions,
  ToolOutputSchema,
  ToolResult,
  UnknownContext,
} from './types/index.js';

/** What `reconcile` returns when it is sure that the call took no effect, so that it may run again. */
export const NOT_RUN: unique symbol = /* @__PURE__ */ Symbol.for('flyball.notRun');

/** On each function that `tool` makes: what it wraps. A copy of a tool that replaces the function loses this with it. */
const RAW = /* @__PURE__ */ Symbol.for('flyball.raw');

/** @internal On a tool made by `asTool`: its agent. */
export const TOOL_AGENT: unique symbol = /* @__PURE__ */ Symbol.for('flyball.agent');
/** @internal Likewise: gives the agent's context, from the caller's and the call's arguments. */
export const TOOL_CONTEXT: unique symbol = /* @__PURE__ */ Symbol.for('flyball.context');

/** The parser behind each `parameters` that `tool` made, for copies that replaced `invoke`. */
const parsers = /* @__PURE__ */ new WeakMap<object, CompiledSchema['parse']>();

/** A tool's callbacks one by one, so that the loop can take each step itself and skip the constant ones. */
export type ToolParts = {
  parse(value: unknown): Awaitable<Parsed>;
  execute(args: unknown, context: RunContext<Loose>, details: ToolCallDetails): unknown;
  /** Undefined asks for the default text; null lets a failure end the run. */
  errorFunction: ToolErrorFunction<Loose, unknown> | null | undefined;
  approval: boolean | ((context: RunContext<Loose>, args: unknown, callId?: string) => Awaitable<boolean>);
  agent?: AnyAgent;
};

/** @internal */
export function partsOf(tool: AnyFunctionTool): ToolParts {
  const { invoke, needsApproval, errorFunction, parameters, [TOOL_AGENT]: agent } = tool as Loose;
  const steps: Pick<ToolParts, 'parse' | 'execute'> = invoke[RAW] ?? {
    parse: parsers.get(parameters) ?? compileSchema(parameters, { strict: false, where: `Tool '${tool.name}'` }).parse,
    execute: (_args: unknown, context: RunContext, details: ToolCallDetails) =>
      tool.invoke(context, details.toolCall.arguments, details),
  };
  return {
    parse: steps.parse,
    execute: steps.execute,
    errorFunction: invoke[RAW] ? errorFunction : (errorFunction ?? null),
    approval: rawPredicate(needsApproval) ?? false,
    agent,
  };
}

/** @internal A name that every provider accepts. */
export function toToolName(name: string): string {
  return name.replace(/[^a-zA-Z0-9]/g, '_');
}

/** @internal The error for arguments that `parse` refused. The model's data is on it only if that was switched on. */
export function invalidToolInput(
  failure: Parsed & { ok: false },
  runContext: RunContext<Loose>,
  input: string,
  details?: Partial<ToolCallDetails>,
): InvalidToolInputError {
  const data = isSensitiveDataLoggingEnabled() ? ([failure.error, { runContext, input, details }] as const) : [];
  return new InvalidToolInputError('Invalid JSON input for tool', undefined, ...data);
}

/**
 * Makes a function that the model can call.
 *
 * @example
 * const weather = tool({
 *   name: 'get_weather',
 *   description: 'The weather in a city now.',
 *   parameters: z.object({ city: z.string() }),
 *   execute: ({ city }, _context, { signal }) => lookUp(city, { signal }),
 * });
 */
export function tool<
  TParameters extends ToolInputParameters = undefined,
  Context = UnknownContext,
  Result = string,
  TOutputSchema extends ToolOutputSchema | undefined = undefined,
>(
  options: ToolOptions<TParameters, Context, TOutputSchema>,
): FunctionTool<Context, TParameters, ToolResult<TOutputSchema, Result>>;
export function tool(options: ToolOptions<Loose, Loose, Loose>): AnyFunctionTool {
  const given = options?.name || options?.execute?.name;
  const where = given ? `Tool '${given}'` : 'tool';
  checkToolOptions(where, options);
  checkValue(where, 'name', given, NAME);

  const name = toToolName(given);
  const { strict = true, needsApproval = false, isEnabled = true } = options;
  const { jsonSchema, parse } = compileSchema(options.parameters, { strict, where });
  const output = options.outputSchema && compileSchema(options.outputSchema, { strict: false, where });
  const checked = <F>(callback: F): F =>
    (output && callback ? checkingOutput(name, output, callback as Loose) : callback) as F;
  const execute = checked(options.execute);
  const errorFunction = checked(options.errorFunction ?? (output ? null : options.errorFunction));
  parsers.set(jsonSchema, parse);

  const invoke: AnyFunctionTool['invoke'] = async (context, input, partial) => {
    const details = { signal: new AbortController().signal, ...partial } as ToolCallDetails;
    try {
      const parsed = await parseText(input, parse);
      if (!parsed.ok) throw invalidToolInput(parsed, context, input, details);
      return await execute(parsed.value, context, details);
    } catch (error) {
      if (errorFunction === null || details.signal?.aborted) throw error;
      return errorFunction
        ? errorFunction(context, error, details)
        : 'An error occurred while running the tool. Please try again.';
    }
  };

  return {
    type: 'function',
    name,
    description: options.description ?? '',
    parameters: jsonSchema,
    strict,
    outputSchema: output?.jsonSchema,
    providerData: options.providerData,
    invoke: Object.assign(invoke, { [RAW]: { parse, execute } }),
    errorFunction,
    needsApproval: asPredicate(needsApproval),
    isEnabled: asPredicate(
      typeof isEnabled === 'function'
        ? (runContext: RunContext, agent: AnyAgent) => isEnabled({ runContext, agent })
        : isEnabled,
    ),
    timeoutMs: options.timeoutMs,
    timeoutBehavior: options.timeoutBehavior ?? (output ? 'raise_exception' : 'error_as_result'),
    timeoutErrorFunction: checked(options.timeoutErrorFunction),
    inputGuardrails: options.inputGuardrails?.map(defineToolInputGuardrail) ?? [],
    outputGuardrails: options.outputGuardrails?.map(defineToolOutputGuardrail) ?? [],
    maxResultBytes: options.maxResultBytes,
    idempotent: options.idempotent,
    reconcile: options.reconcile,
  };
}

function checkToolOptions(where: string, options: object): void {
  const rules = {
    name: STRING,
    description: STRING,
    parameters: ANYTHING,
    strict: BOOLEAN,
    outputSchema: ANYTHING,
    execute: FUNCTION,
    errorFunction: either(FUNCTION, oneOf(null)),
    needsApproval: either(BOOLEAN, FUNCTION),
    isEnabled: either(BOOLEAN, FUNCTION),
    timeoutMs: DURATION,
    timeoutBehavior: oneOf('error_as_result', 'raise_exception'),
    timeoutErrorFunction: FUNCTION,
    inputGuardrails: guardrailList('run'),
    outputGuardrails: guardrailList('run'),
    maxResultBytes: integerFrom(1),
    idempotent: BOOLEAN,
    reconcile: FUNCTION,
    providerData: OBJECT,
  };
  checkOptions(where, options, rules, ['execute']);
}

/** @internal An option that is a constant or a callback, as the async function that the public shape has. */
export function asPredicate<Args extends unknown[]>(
  raw: boolean | ((...args: Args) => unknown),
): (...args: Args) => Promise<boolean> {
  return Object.assign(async (...args: Args) => Boolean(typeof raw === 'function' ? await raw(...args) : raw), {
    [RAW]: raw,
  });
}

/** @internal What `asPredicate` wrapped, or the function itself if it was made elsewhere. */
export function rawPredicate<F>(predicate: F): F | boolean {
  return (predicate as Loose)?.[RAW] ?? predicate;
}

function checkingOutput(name: string, schema: CompiledSchema, callback: (...args: unknown[]) => unknown): unknown {
  return async (...args: unknown[]) => {
    const output = await callback(...args);
    const parsed = await schema.parse(output);
    if (parsed.ok) return parsed.value;
    const data = isSensitiveDataLoggingEnabled() ? ([parsed.error, { output }] as const) : [];
    throw new InvalidToolOutputError(`Invalid output for function tool '${name}'.`, undefined, ...data);
  };
}
