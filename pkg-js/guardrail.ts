import type { Agent } from './agent.js';
import type { RunContext } from './context.js';
import { checkOptions, FUNCTION, STRING } from './options.js';
import type {
  AgentInputItem,
  AgentOutputItem,
  AgentOutputType,
  AnyAgent,
  Awaitable,
  Loose,
  ModelResponse,
  ResolvedAgentOutput,
  TextOutput,
  UnknownContext,
} from './types/index.js';

/** A guardrail's verdict. `outputInfo` is anything that you want to read later, on the result or the error. */
export type GuardrailFunctionOutput = { tripwireTriggered: boolean; outputInfo: Loose };

export type InputGuardrailFunctionArgs<TContext = UnknownContext> = {
  agent: AnyAgent;
  input: string | AgentInputItem[];
  context: RunContext<TContext>;
};
export type InputGuardrailFunction = (args: InputGuardrailFunctionArgs) => Awaitable<GuardrailFunctionOutput>;

/** Checks a run's input. No tool starts until every input guardrail has passed. */
export type InputGuardrail = {
  name: string;
  execute: InputGuardrailFunction;
  /** Default true: runs beside the first model call. False makes that call wait. */
  runInParallel?: boolean;
};
export type InputGuardrailMetadata = { type: 'input'; name: string };
export type InputGuardrailResult = { guardrail: InputGuardrailMetadata; output: GuardrailFunctionOutput };

export type OutputGuardrailFunctionArgs<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> = {
  agent: AnyAgent;
  agentOutput: ResolvedAgentOutput<TOutput>;
  context: RunContext<TContext>;
  details?: { modelResponse?: ModelResponse; output?: AgentOutputItem[] };
};
export type OutputGuardrailFunction<TOutput extends AgentOutputType = TextOutput, TContext = UnknownContext> = (
  args: OutputGuardrailFunctionArgs<TContext, TOutput>,
) => Awaitable<GuardrailFunctionOutput>;

/** Checks the final output of the last agent. */
export type OutputGuardrail<TOutput extends AgentOutputType = TextOutput, TContext = UnknownContext> = {
  name: string;
  execute: OutputGuardrailFunction<TOutput, TContext>;
};
export type OutputGuardrailMetadata = { type: 'output'; name: string };
export type OutputGuardrailResult<TMeta = OutputGuardrailMetadata, TOutput extends AgentOutputType = TextOutput> = {
  guardrail: TMeta;
  agent: Agent<UnknownContext, TOutput>;
  agentOutput: ResolvedAgentOutput<TOutput>;
  output: GuardrailFunctionOutput;
};

export type OutputGuardrailDefinition<
  TMeta = OutputGuardrailMetadata,
  TOutput extends AgentOutputType = TextOutput,
  TContext = UnknownContext,
> = OutputGuardrailMetadata & {
  guardrailFunction: OutputGuardrailFunction<TOutput, TContext>;
  run(args: OutputGuardrailFunctionArgs<TContext, TOutput>): Promise<OutputGuardrailResult<TMeta, TOutput>>;
};

/** Wraps an output guardrail so that it can be run outside a run, as in a test. */
export function defineOutputGuardrail<TOutput extends AgentOutputType = TextOutput, TContext = UnknownContext>(
  options: OutputGuardrail<TOutput, TContext>,
): OutputGuardrailDefinition<OutputGuardrailMetadata, TOutput, TContext> {
  checkOptions('defineOutputGuardrail', options, { name: STRING, execute: FUNCTION }, ['name', 'execute']);
  const { name, execute } = options;
  const guardrail = { type: 'output', name } as const;
  return {
    ...guardrail,
    guardrailFunction: execute,
    run: async (args) => ({ guardrail, agent: args.agent, agentOutput: args.agentOutput, output: await execute(args) }),
  };
}
