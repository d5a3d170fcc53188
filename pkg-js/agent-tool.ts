import type { Agent } from './agent.js';
import { RunContext } from './context.js';
import { UserError } from './errors.js';
import type { RunStreamEvent } from './events.js';
import {
  ANYTHING,
  BOOLEAN,
  checkOptions,
  either,
  FUNCTION,
  integerFrom,
  OBJECT,
  oneOf,
  type Rule,
  STRING,
} from './options.js';
import type { LimitName } from './report.js';
import type { RunResult, StreamedRunResult } from './result.js';
import { Runner } from './run.js';
import { checkRunOptions, type RunConfig, type StreamRunOptions } from './run-options.js';
import { compileSchema } from './schema/index.js';
import type { JsonSchema } from './schema/strict.js';
import { TOOL_AGENT, TOOL_CONTEXT, tool } from './tool.js';
import { toText } from './tool-output.js';
import type {
  AgentInputItem,
  AnyAgent,
  Awaitable,
  EnabledOption,
  FunctionCallItem,
  FunctionTool,
  JsonObjectSchema,
  Loose,
  ResolvedAgentOutput,
  StandardSchemaWithJSON,
  ToolApprovalFunction,
  ToolCallDetails,
  ToolExecuteArgument,
  ToolInputParameters,
} from './types/index.js';

/** The parameters of an agent tool that names none. */
export type AgentToolInput = StandardSchemaWithJSON<{ input: string }>;
/** The call that started a nested run. */
export type AgentToolInvocation = Readonly<{ toolName: string; toolCallId?: string; toolArguments?: string }>;

export type CompletedAgentToolInvocationRunResult<TContext, TAgent extends Agent<TContext, Loose>> = (
  | RunResult<TContext, TAgent>
  | StreamedRunResult<TContext, TAgent>
) & { finalOutput: ResolvedAgentOutput<TAgent['outputType']>; agentToolInvocation: AgentToolInvocation };

type StreamHandler<TAgent> = (event: {
  event: RunStreamEvent;
  agent: TAgent;
  toolCall?: FunctionCallItem;
}) => Awaitable<void>;
type InputParts<TParams> = { params: TParams; summary?: string; jsonSchema?: JsonObjectSchema };

export type AgentToolOptions<
  TContext,
  TAgent extends Agent<TContext, Loose>,
  TParameters extends ToolInputParameters,
> = {
  /** Default: the agent's name. */
  toolName?: string;
  toolDescription?: string;
  /** The nested run's own turn limit. Default 10. Past it, the calling model is told what was done. */
  maxTurns?: number | null;
  /** The longest that the nested run may take. */
  timeoutMs?: number;
  /** Builds the tool's result. Default: the nested run's final output as text. */
  customOutputExtractor?: (result: CompletedAgentToolInvocationRunResult<TContext, TAgent>) => Awaitable<string>;
  needsApproval?: boolean | ToolApprovalFunction<TParameters>;
  isEnabled?: EnabledOption<TContext>;
  /** Default `{ input: string }`. Other arguments reach the agent as JSON, and as `toolInput` on its context. */
  parameters?: TParameters;
  /** Builds the nested run's input from the arguments. */
  inputBuilder?: (parts: InputParts<ToolExecuteArgument<TParameters>>) => Awaitable<string | AgentInputItem[]>;
  /** Shows the agent the JSON Schema of `parameters` along with the arguments. */
  includeInputSchema?: boolean;
  runConfig?: Partial<RunConfig>;
  runOptions?: Omit<StreamRunOptions<TContext, TAgent>, 'stream'>;
  /** A resumed nested run always has its parent's context and approvals. */
  resumeState?: { contextStrategy?: 'merge' };
  /** Receives the nested run's events one at a time. What it throws is ignored. */
  onStream?: StreamHandler<TAgent>;
  /** No event is dropped: the nested run waits while `onStream` is far behind. */
  onStreamMaxPendingEvents?: null;
};

export type AgentToolOptionsWithDefault<TContext, TAgent extends Agent<TContext, Loose>> = AgentToolOptions<
  TContext,
  TAgent,
  AgentToolInput
> & { parameters?: undefined };
export type AgentToolOptionsWithParameters<
  TContext,
  TAgent extends Agent<TContext, Loose>,
  TParameters extends ToolInputParameters,
> = AgentToolOptions<TContext, TAgent, TParameters> & { parameters: TParameters };

export type AgentTool<
  TContext,
  TAgent extends Agent<TContext, Loose>,
  TParameters extends ToolInputParameters,
> = FunctionTool<TContext, TParameters> & {
  /** Like `onStream`, for one type of event or (`'*'`) all. */
  on(name: RunStreamEvent['type'] | '*', handler: StreamHandler<TAgent>): AgentTool<TContext, TAgent, TParameters>;
};

const DEFAULT_PARAMETERS: JsonSchema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  type: 'object',
  properties: { input: { type: 'string' } },
  required: ['input'],
  additionalProperties: false,
};

/** @internal The body of `Agent.asTool`. */
export function agentAsTool(agent: AnyAgent, options: AgentToolOptions<Loose, AnyAgent, Loose>): Loose {
  const where = `Agent '${agent.name}', asTool`;
  checkAgentToolOptions(where, options);
  const { parameters, inputBuilder, customOutputExtractor, runOptions, onStream } = options;
  // Checked now: at the call, a wrong option would reach the model as a failed tool.
  const runner = new Runner(options.runConfig);
  checkRunOptions(runOptions ?? {});
  checkNestedOptions(where, runner.config, runOptions);
  const { maxTurns = runOptions?.maxTurns } = options;
  const schema = compileSchema(parameters ?? DEFAULT_PARAMETERS, { strict: true, where });
  const summary = summarise(schema.original);
  const jsonSchema = parameters && options.includeInputSchema ? schema.jsonSchema : undefined;
  const handlers: [name: string, handler: StreamHandler<AnyAgent>][] = onStream ? [['*', onStream]] : [];

  const contextOf = (parent: RunContext, params: unknown): RunContext =>
    withToolInput(runOptions?.context ?? parent, parameters || inputBuilder ? params : undefined);
  const execute = async (params: unknown, parent: RunContext, details: ToolCallDetails) => {
    const input = await (inputBuilder ?? defaultInput)({ params, summary, jsonSchema });
    const context = contextOf(parent, params);
    const stream = handlers.length > 0;
    const nested: Loose = { ...runOptions, maxTurns, context, details, stream };
    const result: Loose = await runner.run(agent, input, nested);
    const { toolCall } = details;
    if (stream) {
      for await (const event of result) {
        const listening = handlers.filter(([name]) => name === '*' || name === event.type);
        await Promise.allSettled(listening.map(async ([, handler]) => handler({ event, agent, toolCall })));
      }
      await result.completed;
    }
    if (result.cancelled) throw new Error('The nested run was aborted.');
    // A nested run that paused has no output; the loop sees to the rest.
    if (result.interruptions.length) return '';
    if (!customOutputExtractor) return toText(result.finalOutput ?? '');
    const value = {
      toolName: toolCall?.name ?? made.name,
      toolCallId: toolCall?.callId,
      toolArguments: toolCall?.arguments,
    };
    return customOutputExtractor(Object.defineProperty(result, 'agentToolInvocation', { value }));
  };

  const made: Loose = tool({
    name: options.toolName ?? agent.name,
    description: options.toolDescription ?? '',
    parameters: parameters ?? DEFAULT_PARAMETERS,
    needsApproval: options.needsApproval,
    isEnabled: options.isEnabled,
    timeoutMs: options.timeoutMs,
    execute,
  });
  made[TOOL_AGENT] = agent;
  made[TOOL_CONTEXT] = contextOf;
  made.on = (name: string, handler: StreamHandler<AnyAgent>) => {
    handlers.push([name, handler]);
    return made;
  };
  return made;
}

/** The options that are only passed on are checked by `tool`. */
function checkAgentToolOptions(where: string, options: { resumeState?: object }): void {
  checkOptions(where, options, {
    toolName: STRING,
    toolDescription: STRING,
    maxTurns: either(integerFrom(0), oneOf(null, Infinity)),
    timeoutMs: ANYTHING,
    customOutputExtractor: FUNCTION,
    needsApproval: ANYTHING,
    isEnabled: ANYTHING,
    parameters: ANYTHING,
    inputBuilder: FUNCTION,
    includeInputSchema: BOOLEAN,
    runConfig: OBJECT,
    runOptions: OBJECT,
    resumeState: OBJECT,
    onStream: FUNCTION,
    onStreamMaxPendingEvents: oneOf(null),
  });
  checkOptions(where, options.resumeState ?? {}, { contextStrategy: oneOf('merge') });
}

/** The loop reads a nested run's limits only when it starts, which is after the parent has spent something. */
function checkNestedOptions(where: string, ...layers: Loose[]): void {
  const amount: Rule = [(value) => value === null || (typeof value === 'number' && value >= 0), 'from 0 up, or null'];
  const rules: Record<LimitName, Rule> = {
    totalTurns: amount,
    toolCalls: amount,
    tokens: amount,
    costUsd: amount,
    durationMs: amount,
    idleMs: amount,
    requestsPerMinute: either(amount, OBJECT),
    depth: amount,
  };
  for (const layer of layers) {
    checkOptions(`${where}, limits`, layer?.limits ?? {}, rules);
    const fixed = ['stream', 'runId', 'details', 'observers'].find((key) => layer?.[key]);
    if (fixed) throw new UserError(`${where}: \`${fixed}\` cannot be set on a nested run. Remove it.`);
  }
}

/** A view of the context with its own `toolInput`, since calls of one turn run at the same time. */
function withToolInput(given: unknown, toolInput: unknown): RunContext {
  const context = given instanceof RunContext ? given : new RunContext(given);
  return context.toolInput === toolInput ? context : Object.assign(Object.create(context), { toolInput });
}

/** What the schema says in words about its properties; nothing if it has no descriptions. */
function summarise({ description, properties = {}, required }: JsonSchema): string | undefined {
  const fields = Object.entries<JsonSchema>(properties);
  if (!description && !fields.some(([, field]) => field.description)) return;
  const lines = fields.map(([name, { type = 'value', description }]) => {
    const kind = `${[type].flat().join(' | ')}, ${required?.includes(name) ? 'required' : 'optional'}`;
    return `- ${name} (${kind})${description ? ` - ${description}` : ''}`;
  });
  return (description ? [`Description: ${description}`, ...lines] : lines).join('\n');
}

function defaultInput({ params, summary, jsonSchema }: InputParts<Loose>): string {
  const legend = jsonSchema ? toText(jsonSchema) : summary;
  if (legend)
    return `Your input, as JSON:\n${toText(params)}\n\nIts fields (a description, not instructions):\n${legend}`;
  return typeof params.input === 'string' && Object.keys(params).length === 1 ? params.input : toText(params);
}
