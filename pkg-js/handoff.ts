import type { Agent } from './agent.js';
import type { RunContext } from './context.js';
import { ModelBehaviorError, UserError } from './errors.js';
import type { RunItem } from './items.js';
import { ANYTHING, BOOLEAN, checkOptions, checkValue, either, FUNCTION, type Rule, STRING } from './options.js';
import { compileSchema, parseText } from './schema/index.js';
import { asPredicate, toToolName } from './tool.js';
import type {
  AgentInputItem,
  AgentOutputType,
  AnyAgent,
  Awaitable,
  EnabledOption,
  JsonObjectSchema,
  Loose,
  TextOutput,
  ToolExecuteArgument,
  ToolInputParameters,
  UnknownContext,
} from './types/index.js';

/** The conversation at a handoff: the run's input, the items of earlier turns, and those of this turn. */
export type HandoffInputData = {
  inputHistory: string | AgentInputItem[];
  preHandoffItems: RunItem[];
  newItems: RunItem[];
  runContext?: RunContext<Loose>;
};
export type HandoffInputFilter = (input: HandoffInputData) => HandoffInputData;
export type HandoffEnabledFunction<TContext = UnknownContext> = (args: {
  runContext: RunContext<TContext>;
  agent: AnyAgent;
}) => Promise<boolean>;
export type HandoffCloneOptions<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> = Partial<
  Omit<Handoff<TContext, TOutput>, 'clone' | 'getHandoffAsFunctionTool'>
>;

export type HandoffConfig<TInput extends ToolInputParameters, TContext = UnknownContext> = {
  toolNameOverride?: string;
  toolDescriptionOverride?: string;
  /** Called before the target takes over, with the model's arguments if there is an `inputType`. */
  onHandoff?: (context: RunContext<Loose>, input?: ToolExecuteArgument<TInput>) => Awaitable<void>;
  /** What the model must say when it hands off. Needs `onHandoff`. */
  inputType?: TInput;
  /** Chooses what the target sees. What it removes also leaves `history`, `newItems` and the session. */
  inputFilter?: HandoffInputFilter;
  isEnabled?: EnabledOption<TContext>;
};

const AGENT: Rule = [(agent) => typeof (agent as AnyAgent | undefined)?.asTool === 'function', 'an Agent'];

/** A tool by which the model gives the conversation to another agent. Make one with `handoff`. */
export class Handoff<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> {
  agentName: string;
  toolName: string;
  toolDescription: string;
  inputJsonSchema: JsonObjectSchema = { type: 'object', properties: {}, required: [], additionalProperties: false };
  strictJsonSchema = true;
  inputFilter?: HandoffInputFilter;
  isEnabled: HandoffEnabledFunction<TContext> = asPredicate(true);
  /** @internal Throws if they do not fit `inputType`. */
  declare readArguments?: (args: string) => Promise<unknown>;

  /** `onInvokeHandoff` receives the model's arguments as JSON text and returns the agent that takes over. */
  constructor(
    public agent: Agent<TContext, TOutput>,
    public onInvokeHandoff: (context: RunContext<TContext>, args: string) => Awaitable<Agent<TContext, TOutput>>,
  ) {
    checkValue('handoff', 'agent', agent, AGENT);
    this.agentName = agent.name;
    this.toolName = `transfer_to_${toToolName(agent.name)}`;
    this.toolDescription = `Handoff to the ${agent.name} agent to handle the request. ${agent.handoffDescription}`;
  }

  getHandoffAsFunctionTool(): {
    type: 'function';
    name: string;
    description: string;
    parameters: JsonObjectSchema;
    strict: boolean;
  } {
    const {
      toolName: name,
      toolDescription: description,
      inputJsonSchema: parameters,
      strictJsonSchema: strict,
    } = this;
    return { type: 'function', name, description, parameters, strict };
  }

  /** A copy with some members replaced. Given only another `agent`, it still runs this handoff's callback first. */
  clone(overrides: HandoffCloneOptions<TContext, TOutput> = {}): Handoff<TContext, TOutput> {
    const { agent } = overrides;
    const twin = Object.assign(new Handoff(this.agent, this.onInvokeHandoff), this);
    if (agent) {
      twin.agentName = agent.name;
      twin.onInvokeHandoff = async (context, args) => {
        await this.onInvokeHandoff(context, args);
        return agent;
      };
    }
    return Object.assign(
      twin,
      Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined)),
    );
  }
}

/** Customises the handoff to `agent`. Listing the agent itself in `handoffs` gives the defaults. */
export function handoff<
  TContext = UnknownContext,
  TOutput extends AgentOutputType = TextOutput,
  TInput extends ToolInputParameters = ToolInputParameters,
>(agent: Agent<TContext, TOutput>, config: HandoffConfig<TInput, TContext> = {}): Handoff<TContext, TOutput> {
  checkOptions('handoff', config, {
    toolNameOverride: STRING,
    toolDescriptionOverride: STRING,
    onHandoff: FUNCTION,
    inputType: ANYTHING,
    inputFilter: FUNCTION,
    isEnabled: either(BOOLEAN, FUNCTION),
  });
  const { inputType, onHandoff } = config;
  if (inputType && !onHandoff) throw new UserError('You must provide `onHandoff` when `inputType` is provided.');
  const schema = inputType && compileSchema(inputType, { strict: true, where: 'handoff' });

  const readArguments = async (args: string): Promise<Loose> => {
    const parsed = schema && (await parseText(args, schema.parse));
    if (parsed && !parsed.ok) throw new ModelBehaviorError('Invalid JSON provided');
    return parsed?.value;
  };
  const made = new Handoff(agent, async (context, args) => {
    const input = await readArguments(args);
    await onHandoff?.(context, input);
    return agent;
  });
  made.readArguments = readArguments;
  made.toolName = config.toolNameOverride || made.toolName;
  made.toolDescription = config.toolDescriptionOverride || made.toolDescription;
  made.inputJsonSchema = schema?.jsonSchema ?? made.inputJsonSchema;
  made.inputFilter = config.inputFilter;
  made.isEnabled = asPredicate(config.isEnabled ?? true);
  return made;
}

/** An entry of `handoffs` as a `Handoff`. */
export function getHandoff<TContext, TOutput extends AgentOutputType>(
  target: Agent<TContext, TOutput> | Handoff<TContext, TOutput>,
): Handoff<TContext, TOutput> {
  return 'onInvokeHandoff' in target ? target : new Handoff(target, () => target);
}

/** The result that the model reads for a handoff to `agent`. */
export function getTransferMessage(agent: { name: string }): string {
  return JSON.stringify({ assistant: agent.name });
}
