// Describing the current agent to the loop.
import { Agent, outputOf } from '../../agent.js';
import type { RunContext } from '../../context.js';
import { UserError } from '../../errors.js';
import type { InputGuardrail, OutputGuardrail } from '../../guardrail.js';
import type { Handoff } from '../../handoff.js';
import { mcpTools } from '../../mcp-tools.js';
import { mergeModelSettings } from '../../model-settings.js';
import { defaultModelProvider } from '../../models/provider.js';
import { DEFAULT_SETTINGS, endpointOf } from '../../models/wire-model.js';
import { checkValue, STRING } from '../../options.js';
import { parseText } from '../../schema/index.js';
import { partsOf, rawPredicate, TOOL_CONTEXT, type ToolParts } from '../../tool.js';
import type { AgentInputItem, AnyAgent, AnyFunctionTool, HostedTool, Loose, ModelSettings } from '../../types/index.js';
import { checkProtocol, loadModules } from '../../wasm/index.js';
import { handoffOf } from '../directory.js';
import type { LiveRun } from '../live-run.js';
import type { AgentPath } from '../protocol.js';
import { Members } from './members.js';

/** The agent as the loop knows it. Its questions name tools and guardrails by their place in these lists. */
export type Offer = {
  agent: AnyAgent;
  model: Loose;
  /** The `source` of raw stream events. */
  source?: string;
  settings: ModelSettings;
  tools: AnyFunctionTool[];
  hosted: HostedTool[];
  handoffs: Handoff<Loose, Loose>[];
  inputGuardrails: InputGuardrail[];
  outputGuardrails: OutputGuardrail<Loose>[];
  /** The agent's `model`, which may be only a name. */
  asked: unknown;
  /** Whether the agent is still as it was described, given what it offers now if that takes a callback to tell. */
  isCurrent(offered?: Loose[]): boolean;
  /** The history as a custom model last got it. */
  history: AgentInputItem[];
};

const SOURCES: Record<string, string> = { chat: 'openai-chat-completions', responses: 'openai-responses' };

const schemaTexts = /* @__PURE__ */ new WeakMap<object, string>();

/** Gives null if nothing has changed since the last turn. It waits only for what it must. */
export function agent(run: LiveRun, key: string): object | null | Promise<object | null> {
  const agent = run.state.agents.get(key);
  const offered = alwaysOffered(agent);
  return offered
    ? offer(run, agent, offered)
    : offeredNow(agent, run.context).then((tools) => offer(run, agent, tools));
}

/** The tools and handoffs of an agent that has no callback or server to choose among them. */
function alwaysOffered({ tools, handoffs, mcpServers }: AnyAgent): Loose[] | undefined {
  const listed: Loose[] = [...tools, ...handoffs];
  if (!mcpServers.length && listed.every((entry) => (rawPredicate(entry.isEnabled) ?? true) === true)) return listed;
}

async function offeredNow(agent: AnyAgent, context: RunContext<Loose>): Promise<Loose[]> {
  const isEnabled = (entry: Loose): unknown => {
    const enabled = rawPredicate(entry.isEnabled) ?? true;
    if (typeof enabled !== 'function') return enabled;
    return entry.onInvokeHandoff ? entry.isEnabled({ runContext: context, agent }) : enabled(context, agent);
  };
  const remote = agent.mcpServers.length ? await mcpTools(agent, context) : [];
  const listed: Loose[] = [...remote, ...agent.tools, ...agent.handoffs];
  const enabled = await Promise.all(listed.map(isEnabled));
  return listed.filter((_, index) => enabled[index]);
}

function offer(run: LiveRun, agent: AnyAgent, offered: Loose[]): object | null | Promise<object> {
  const { settings, offer: known } = run;
  if (known?.agent === agent && known.isCurrent(offered)) return null;
  const model: Loose =
    known?.agent === agent && known.asked === agent.model ? known.model : agent.model || settings.model;
  // The model's protocol may have been imported since the run began.
  if (model && typeof model !== 'string' && !loadModules()) return offerWith(run, agent, offered, model);
  const provider = settings.modelProvider ?? defaultModelProvider();
  return Promise.resolve(model && typeof model !== 'string' ? model : provider.getModel(model || undefined)).then(
    async (found) => {
      await loadModules();
      return offerWith(run, agent, offered, found);
    },
  );
}

function offerWith(run: LiveRun, agent: AnyAgent, offered: Loose[], model: Loose): object {
  const { settings, runner, offer: known } = run;
  const members = new Members();
  members.match(agent, runner, offered);
  run.offer = {
    agent,
    model,
    source: SOURCES[model?.protocol],
    settings: [settings.modelSettings, agent.modelSettings].reduce(
      mergeModelSettings,
      model?.[DEFAULT_SETTINGS]?.(!!run.sink),
    ) as ModelSettings,
    tools: offered.filter((entry) => entry.type === 'function'),
    hosted: offered.filter((entry) => entry.type === 'hosted_tool'),
    handoffs: offered.filter((entry) => !entry.type).map(handoffOf),
    inputGuardrails: [...(settings.inputGuardrails ?? []), ...agent.inputGuardrails],
    outputGuardrails: [...(settings.outputGuardrails ?? []), ...agent.outputGuardrails],
    asked: agent.model,
    isCurrent(entries) {
      try {
        entries ??= alwaysOffered(agent);
        return entries !== undefined && members.match(agent, runner, entries);
      } catch {
        // Describing it again reports the fault.
        return false;
      }
    },
    history: known?.history ?? [],
  };
  return describe(run, run.offer, agent.hasListeners() || runner.hasListeners());
}

function describe(run: LiveRun, offer: Offer, hooks: boolean): object {
  const { agent, model } = offer;
  const { timeoutMs, stallTimeoutMs, retry = model?.retriedByDefault ? {} : undefined, ...settings } = offer.settings;
  const endpoint = endpointOf(model);
  if (endpoint) checkProtocol(endpoint.protocol);
  const where = `Agent '${agent.name}'`;
  if (!endpoint) {
    const method = run.sink ? 'getStreamedResponse' : 'getResponse';
    checkValue(where, 'model', model, [() => typeof model?.[method] === 'function', `a model with ${method}`]);
  } else if (agent.prompt) {
    throw new UserError(
      `${where}: \`prompt\` needs a custom model. Use \`instructions\`, or modelSettings.providerData.`,
    );
  }
  for (const { name, providerData } of endpoint ? offer.tools : []) {
    if (providerData) throw new UserError(`Tool '${name}': \`providerData\` needs a custom model. Remove it.`);
  }
  const { instructions, toolUseBehavior: use } = agent;
  const output = outputOf(agent).declaration;
  const filtersAll = Boolean(run.settings.handoffInputFilter);
  return {
    name: agent.name,
    instructions: typeof instructions === 'string' ? instructions : undefined,
    hasDynamicInstructions:
      typeof instructions === 'function' || agent.getSystemPrompt !== Agent.prototype.getSystemPrompt,
    endpoint,
    price: model.price,
    unpriced: run.settings.limits?.costUsd ? findUnpriced(agent)?.name : undefined,
    retry: retry && { ...retry, policy: undefined },
    hasRetryPolicy: Boolean(retry?.policy),
    timeoutMs: timeoutMs && Math.ceil(timeoutMs),
    stallTimeoutMs: stallTimeoutMs && Math.ceil(stallTimeoutMs),
    offer: {
      functions: [
        ...offer.tools.map((it) => declare(it.name, it.description, it.parameters, it.strict, it.outputSchema)),
        ...offer.handoffs.map((it) =>
          declare(it.toolName, it.toolDescription, it.inputJsonSchema, it.strictJsonSchema),
        ),
      ],
      hostedTools: offer.hosted,
      output: output && declare(output.name, '', output.schema, output.strict),
      settings,
    },
    tools: [
      ...offer.tools.map((tool) => describeTool(tool, partsOf(tool))),
      ...offer.handoffs.map((it) => ({
        isHandoff: true,
        filtersHistory: filtersAll || Boolean(it.inputFilter),
      })),
    ],
    toolUse:
      typeof use === 'function' ? 'custom' : use === 'stop_on_first_tool' ? 'first' : (use as Loose).stopAtToolNames,
    keepsToolChoice: !agent.resetToolChoice,
    inputGuardrails: offer.inputGuardrails.map((guardrail) => guardrail.runInParallel !== false),
    outputGuardrails: offer.outputGuardrails.length,
    hooks,
  };
}

/** A missing price is better found now than after money has been spent. A model given by name is checked on use. */
function findUnpriced(start: AnyAgent): AnyAgent | undefined {
  const reached = new Set([start]);
  for (const agent of reached) {
    if (typeof agent.model === 'object' && !agent.model.price) return agent;
    for (const handoff of agent.handoffs) reached.add(handoffOf(handoff).agent);
    for (const tool of agent.tools) if (tool.type === 'function') reached.add(partsOf(tool).agent ?? agent);
  }
}

function declare(
  name: string,
  description: string,
  parameters: object,
  strict: boolean,
  outputSchema?: object,
): object {
  let schema = schemaTexts.get(parameters);
  if (!schema) {
    schema = JSON.stringify(parameters);
    schemaTexts.set(parameters, schema);
  }
  return { name, description, schema, strict, outputSchema };
}

/** What is false or absent is left out, since this is sent for every tool of every run. */
function describeTool(tool: AnyFunctionTool, { agent, errorFunction, approval }: ToolParts): object {
  return {
    isAgent: agent && true,
    timeoutMs: tool.timeoutMs && Math.ceil(tool.timeoutMs),
    maxResultBytes: tool.maxResultBytes,
    raisesTimeout: tool.timeoutBehavior === 'raise_exception' || undefined,
    wordsTimeout: tool.timeoutErrorFunction && true,
    wordsErrors: errorFunction === undefined ? undefined : Boolean(errorFunction),
    needsApproval: typeof approval === 'boolean' ? approval : undefined,
    idempotent: tool.idempotent,
    reconciles: tool.reconcile && true,
    inputGuardrails: tool.inputGuardrails?.length || undefined,
    outputGuardrails: tool.outputGuardrails?.length || undefined,
  };
}

/** Of a nested agent that is not running yet. Unless the loop `callsBack`, a tool that it might offer counts. */
export async function hasTool(run: LiveRun, { path, name, callsBack }: Loose): Promise<boolean> {
  const agent = run.state.agents.follow(path);
  const { tools, handoffs, mcpServers } = agent;
  if (mcpServers?.length && !callsBack) return true;
  const offered =
    callsBack && mcpServers ? await offeredNow(agent, await contextAt(run, path)) : [...tools, ...handoffs];
  return offered.some((it) => (it.type ? it.name : handoffOf(it).toolName) === name);
}

/** The context that the nested agent at `path` will run with. */
async function contextAt({ state, context }: LiveRun, path: AgentPath): Promise<RunContext<Loose>> {
  for (let depth = 1; depth < path.length; depth++) {
    const { tool, arguments: text } = path[depth];
    const found: Loose = state.agents.follow(path.slice(0, depth)).tools.find(({ name }) => name === tool);
    const parsed: Loose = await parseText(text as string, partsOf(found).parse);
    context = found[TOOL_CONTEXT](context, parsed.value);
  }
  return context;
}

export async function instructions(run: LiveRun): Promise<string | undefined> {
  const text = await run.agent.getSystemPrompt(run.context);
  checkValue(`Agent '${run.agent.name}'`, 'instructions()', text ?? '', STRING);
  return text;
}

export function filterInput(run: LiveRun, { input, instructions }: Loose): unknown {
  const modelData = { input, instructions: instructions ?? undefined };
  return run.settings.callModelInputFilter?.({ modelData, agent: run.agent, context: run.context.context });
}
