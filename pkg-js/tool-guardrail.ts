import type { RunContext } from './context.js';
import { checkOptions, FUNCTION, oneOf, STRING } from './options.js';
import type { AnyAgent, Awaitable, FunctionCallItem, Loose, UnknownContext } from './types/index.js';

/** Let the call through, give the model `message` in place of the result, or end the run. */
export type ToolGuardrailBehavior =
  { type: 'allow' } | { type: 'rejectContent'; message: string } | { type: 'throwException' };
export type ToolGuardrailFunctionOutput = { behavior: ToolGuardrailBehavior; outputInfo?: Loose };
export type ToolGuardrailMetadata = { type: 'tool_input' | 'tool_output'; name: string };

export type ToolInputGuardrailData<TContext = UnknownContext> = {
  context: RunContext<TContext>;
  agent: AnyAgent;
  toolCall: FunctionCallItem;
};
export type ToolInputGuardrailFunction<TContext = UnknownContext> = (
  data: ToolInputGuardrailData<TContext>,
) => Awaitable<ToolGuardrailFunctionOutput>;
export type ToolInputGuardrailInit<TContext = UnknownContext> = {
  type?: 'tool_input';
  name: string;
  run: ToolInputGuardrailFunction<TContext>;
};
export type ToolInputGuardrailDefinition<TContext = UnknownContext> = Required<ToolInputGuardrailInit<TContext>>;
export type ToolInputGuardrailResult = {
  guardrail: { type: 'tool_input'; name: string };
  output: ToolGuardrailFunctionOutput;
};

export type ToolOutputGuardrailData<TContext = UnknownContext> = ToolInputGuardrailData<TContext> & { output: unknown };
export type ToolOutputGuardrailFunction<TContext = UnknownContext> = (
  data: ToolOutputGuardrailData<TContext>,
) => Awaitable<ToolGuardrailFunctionOutput>;
export type ToolOutputGuardrailInit<TContext = UnknownContext> = {
  type?: 'tool_output';
  name: string;
  run: ToolOutputGuardrailFunction<TContext>;
};
export type ToolOutputGuardrailDefinition<TContext = UnknownContext> = Required<ToolOutputGuardrailInit<TContext>>;
export type ToolOutputGuardrailResult = {
  guardrail: { type: 'tool_output'; name: string };
  output: ToolGuardrailFunctionOutput;
};

function define(type: ToolGuardrailMetadata['type'], options: Loose): Loose {
  checkOptions('Tool guardrail', options, { type: oneOf(type), name: STRING, run: FUNCTION }, ['name', 'run']);
  return { type, name: options.name, run: options.run };
}

/** A check on a call, before the tool runs. */
export function defineToolInputGuardrail<TContext = UnknownContext>(
  options: ToolInputGuardrailInit<TContext>,
): ToolInputGuardrailDefinition<TContext> {
  return define('tool_input', options);
}

/** A check on a tool's result, before the model reads it. */
export function defineToolOutputGuardrail<TContext = UnknownContext>(
  options: ToolOutputGuardrailInit<TContext>,
): ToolOutputGuardrailDefinition<TContext> {
  return define('tool_output', options);
}

/** Shorthand for the three verdicts. */
export const ToolGuardrailFunctionOutputFactory = {
  allow: (outputInfo?: unknown): ToolGuardrailFunctionOutput => ({ behavior: { type: 'allow' }, outputInfo }),
  rejectContent: (message: string, outputInfo?: unknown): ToolGuardrailFunctionOutput => ({
    behavior: { type: 'rejectContent', message },
    outputInfo,
  }),
  throwException: (outputInfo?: unknown): ToolGuardrailFunctionOutput => ({
    behavior: { type: 'throwException' },
    outputInfo,
  }),
};
