import { type AgentTool, type AgentToolInput, type AgentToolOptions, agentAsTool } from './agent-tool.js';
import { isInstance } from './brand.js';
import type { RunContext } from './context.js';
import { UserError } from './errors.js';
import type { InputGuardrail, OutputGuardrail } from './guardrail.js';
import type { Handoff } from './handoff.js';
import { AgentHooks } from './hooks.js';
import type { RunToolApprovalItem } from './items.js';
import { checkModelSettings } from './model-settings.js';
import type { WireModel } from './models/wire-model.js';
import {
  ANYTHING,
  BOOLEAN,
  checkOptions,
  checkValue,
  either,
  FUNCTION,
  guardrailList,
  listOf,
  OBJECT,
  oneOf,
  type Rule,
  STRING,
} from './options.js';
import { compileSchema, type Parsed, parseText } from './schema/index.js';
import type {
  AgentOutputType,
  AnyAgent,
  Awaitable,
  FunctionToolResult,
  JsonSchemaDefinition,
  Loose,
  MCPConfig,
  MCPServer,
  Model,
  ModelSettings,
  Prompt,
  TextOutput,
  Tool,
  ToolInputParameters,
  UnknownContext,
} from './types/index.js';

export type ToolUseBehaviorFlags = 'run_llm_again' | 'stop_on_first_tool';
export type ToolsToFinalOutputResult =
  | { isFinalOutput: false; isInterrupted?: undefined }
  | { isFinalOutput: false; isInterrupted: true; interruptions: RunToolApprovalItem[] }
  | { isFinalOutput: true; isInterrupted?: undefined; finalOutput: string };
export type ToolToFinalOutputFunction = (
  context: RunContext,
  toolResults: FunctionToolResult[],
) => Awaitable<ToolsToFinalOutputResult>;
export type ToolUseBehavior = ToolUseBehaviorFlags | { stopAtToolNames: string[] } | ToolToFinalOutputFunction;

/** A value, or a function that is asked for it before each model call. */
type PerTurn<T, TContext, TOutput extends AgentOutputType> =
  T | ((runContext: RunContext<TContext>, agent: Agent<TContext, TOutput>) => Awaitable<T>);

export interface AgentConfiguration<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> {
  name: string;
  /** The system prompt. */
  instructions: PerTurn<string, TContext, TOutput>;
  /** A prompt template stored with OpenAI, for Responses models. */
  prompt?: PerTurn<Prompt, TContext, TOutput>;
  /** Tells other agents' models when to hand off to this one. */
  handoffDescription: string;
  handoffs: (AnyAgent | Handoff<Loose, TOutput>)[];
  /** Accepted for compatibility: flyball never logs that warning. */
  handoffOutputTypeWarningEnabled?: boolean;
  /** A built-in protocol such as `openaiChat(...)`, a `Model` of your own, or a name for the runner's provider. */
  model: string | Model | WireModel;
  modelSettings: ModelSettings;
  tools: Tool<TContext>[];
  mcpServers: MCPServer[];
  mcpConfig: MCPConfig;
  /** Run only when this agent starts the run. */
  inputGuardrails: InputGuardrail[];
  /** Run only when this agent ends the run. */
  outputGuardrails: OutputGuardrail<TOutput, TContext>[];
  /** `'text'`, or a schema that the final answer is checked against and typed by. */
  outputType: TOutput;
  /** Whether a tool's result goes back to the model (the default) or becomes the final output. */
  toolUseBehavior: ToolUseBehavior;
  /** Default true: a forced `toolChoice` is released once a tool was used, so that the model can answer. */
  resetToolChoice: boolean;
}

export type AgentOptions<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> = {
  name: string;
} & Partial<AgentConfiguration<TContext, TOutput>>;

type Target = AnyAgent | Handoff<Loose, Loose>;
type OutputOf<T> = T extends Agent<Loose, infer O> ? O : T extends Handoff<Loose, infer O> ? O : never;

export type AgentConfigWithHandoffs<TOutput extends AgentOutputType, Handoffs extends readonly Target[]> = {
  name: string;
  handoffs?: Handoffs;
  outputType?: TOutput;
} & Partial<
  Omit<AgentConfiguration<UnknownContext, TOutput | OutputOf<Handoffs[number]>>, 'name' | 'handoffs' | 'outputType'>
>;

const STOP_AT: Rule = [(value) => Array.isArray((value as Loose)?.stopAtToolNames), '{ stopAtToolNames: [...] }'];

function optionRules(): Record<keyof AgentConfiguration, Rule> {
  return {
    name: STRING,
    instructions: either(STRING, FUNCTION),
    prompt: either(OBJECT, FUNCTION),
    handoffDescription: STRING,
    handoffs: listOf('agents or handoffs', (target) => target.asTool || target.onInvokeHandoff),
    handoffOutputTypeWarningEnabled: BOOLEAN,
    model: either(STRING, OBJECT),
    modelSettings: OBJECT,
    tools: listOf(
      'function tools made by tool() or asTool(), or hosted tools',
      (tool) => tool.type === 'hosted_tool' || (tool.type === 'function' && tool.invoke),
    ),
    mcpServers: listOf('MCP servers', (server) => server.listTools && server.callTool),
    mcpConfig: OBJECT,
    inputGuardrails: guardrailList('execute'),
    outputGuardrails: guardrailList('execute'),
    outputType: ANYTHING,
    toolUseBehavior: either(oneOf('run_llm_again', 'stop_on_first_tool'), STOP_AT, FUNCTION),
    resetToolChoice: BOOLEAN,
  };
}

/**
 * A model with instructions, tools and agents to hand off to. It holds no state, so any number of runs can share it.
 *
 * @example
 * const agent = new Agent({ name: 'Support', instructions: 'Answer from the order data.', model, tools: [findOrder] });
 * const { finalOutput } = await run(agent, 'Where is order 7?', { maxTurns: 5 });
 */
export class Agent<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput>
  extends AgentHooks<TContext, TOutput>
  implements AgentConfiguration<TContext, TOutput>
{
  /** @internal */
  static flyballClass = 'Agent';
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: `this` is the subclass on the right of `instanceof`.
    return isInstance(this, value);
  }

  /** Like the constructor, but types `finalOutput` as that of this agent or of any that it hands off to. */
  static create<TOutput extends AgentOutputType = TextOutput, Handoffs extends readonly Target[] = []>(
    config: AgentConfigWithHandoffs<TOutput, Handoffs>,
  ): Agent<UnknownContext, TOutput | OutputOf<Handoffs[number]>> {
    return new Agent(config as Loose);
  }

  declare name: string;
  declare instructions: PerTurn<string, TContext, TOutput>;
  declare prompt?: PerTurn<Prompt, TContext, TOutput>;
  declare handoffDescription: string;
  declare handoffs: (Agent<Loose, TOutput> | Handoff<Loose, TOutput>)[];
  declare model: string | Model | WireModel;
  declare modelSettings: ModelSettings;
  declare tools: Tool<TContext>[];
  declare mcpServers: MCPServer[];
  declare mcpConfig: MCPConfig;
  declare inputGuardrails: InputGuardrail[];
  declare outputGuardrails: OutputGuardrail<AgentOutputType, TContext>[];
  declare outputType: TOutput;
  declare toolUseBehavior: ToolUseBehavior;
  declare resetToolChoice: boolean;

  constructor(config: AgentOptions<TContext, TOutput>) {
    super();
    if (typeof config?.name !== 'string' || !config.name.trim()) throw new UserError('Agent must have a name.');
    const where = `Agent '${config.name}'`;
    checkOptions(where, config, optionRules());
    checkModelSettings(config.modelSettings, `${where}, modelSettings`);
    checkOptions(`${where}, mcpConfig`, config.mcpConfig ?? {}, {
      convertSchemasToStrict: BOOLEAN,
      errorFunction: either(FUNCTION, oneOf(null)),
      includeServerInToolNames: BOOLEAN,
    });

    this.name = config.name;
    this.instructions = config.instructions ?? '';
    this.prompt = config.prompt;
    this.handoffDescription = config.handoffDescription ?? '';
    this.handoffs = config.handoffs ?? [];
    this.model = config.model ?? '';
    this.modelSettings = config.modelSettings ?? {};
    this.tools = config.tools ?? [];
    this.mcpServers = config.mcpServers ?? [];
    this.mcpConfig = config.mcpConfig ?? {};
    this.inputGuardrails = config.inputGuardrails ?? [];
    this.outputGuardrails = (config.outputGuardrails ?? []) as Loose;
    this.outputType = config.outputType ?? ('text' as TOutput);
    this.toolUseBehavior = config.toolUseBehavior ?? 'run_llm_again';
    this.resetToolChoice = config.resetToolChoice ?? true;
    // Refuses an unfit schema here, where the stack points at it.
    outputOf(this);
  }

  /** A copy with some options replaced. Lists are shared with this agent, and listeners are not copied. */
  clone(config: Partial<AgentConfiguration<TContext, TOutput>> = {}): Agent<TContext, TOutput> {
    const own = Object.keys(optionRules()).map((key) => [key, this[key as keyof this]]);
    return new Agent({ ...Object.fromEntries(own), ...config });
  }

  /**
   * Offers this agent to another as a tool. Unlike a handoff, it gets only the call's input, and the caller goes on
   * with its answer. The nested run shares the caller's context, budget and signal.
   */
  asTool<
    TAgent extends Agent<TContext, TOutput> = Agent<TContext, TOutput>,
    TParameters extends Exclude<ToolInputParameters, undefined> = AgentToolInput,
  >(
    this: TAgent,
    options: AgentToolOptions<TContext, TAgent, TParameters> = {},
  ): AgentTool<TContext, TAgent, TParameters> {
    return agentAsTool(this, options as Loose);
  }

  async getSystemPrompt(runContext: RunContext<TContext>): Promise<string | undefined> {
    return typeof this.instructions === 'function' ? this.instructions(runContext, this) : this.instructions;
  }

  async getPrompt(runContext: RunContext<TContext>): Promise<Prompt | undefined> {
    return typeof this.prompt === 'function' ? this.prompt(runContext, this) : this.prompt;
  }

  toJSON(): { name: string } {
    return { name: this.name };
  }
}

/** How an agent's final answer is asked for and read. A text agent has no `declaration`. */
export type AgentOutput = {
  declaration?: { name: string; schema: object; strict: boolean };
  parse(text: string): Awaitable<Parsed>;
};

/** @internal */
export function outputOf({ name: agent, outputType }: { name: string; outputType: AgentOutputType }): AgentOutput {
  if (outputType === 'text') return { parse: (value) => ({ ok: true, value }) };
  const where = `Agent '${agent}'`;
  const isStandard = Boolean((outputType as Loose)['~standard']);
  checkValue(where, 'outputType', outputType, [
    () => isStandard || (outputType as Loose).type === 'json_schema',
    '"text", a Standard Schema or { type: "json_schema", name, strict, schema }',
  ]);
  const given = outputType as JsonSchemaDefinition;
  const {
    name = 'output',
    strict = false,
    schema,
  } = isStandard ? { name: 'output', strict: true, schema: given } : given;
  // A JSON Schema definition is sent as it was written.
  const { jsonSchema, parse } = compileSchema(schema, { strict: isStandard, where: `${where}, outputType` });
  return { declaration: { name, strict, schema: jsonSchema }, parse: (text) => parseText(text, parse) };
}
