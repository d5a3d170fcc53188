import type { RunContext } from './context.js';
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

/** A check on a call, before the tool runs. */
export function defineToolInputGuardrail<TContext = UnknownContext>({
  name,
  run,
}: ToolInputGuardrailInit<TContext>): ToolInputGuardrailDefinition<TContext> {
  return { type: 'tool_input', name, run };
}

/** A check on a tool's result, before the model reads it. */
export function defineToolOutputGuardrail<TContext = UnknownContext>({
  name,
  run,
}: ToolOutputGuardrailInit<TContext>): ToolOutputGuardrailDefinition<TContext> {
  return { type: 'tool_output', name, run };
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
