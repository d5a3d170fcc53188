// Describing the current agent to the loop.
import { outputOf } from '../../agent.js';
import { UserError } from '../../errors.js';
import type { InputGuardrail, OutputGuardrail } from '../../guardrail.js';
import { getHandoff, type Handoff } from '../../handoff.js';
import { mcpTools } from '../../mcp-tools.js';
import { mergeModelSettings } from '../../model-settings.js';
import { defaultModelProvider } from '../../models/provider.js';
import { DEFAULT_SETTINGS, endpointOf } from '../../models/wire-model.js';
import { checkValue, STRING } from '../../options.js';
import { partsOf, rawPredicate, type ToolParts } from '../../tool.js';
import type { AgentInputItem, AnyAgent, AnyFunctionTool, HostedTool, Loose, ModelSettings } from '../../types/index.js';
import { loadModules } from '../../wasm/index.js';
import type { LiveRun } from '../live-run.js';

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
  /** What the description was made from, to tell when it is out of date. */
  inputs: unknown[];
  /** The history as a custom model last got it. */
  history: AgentInputItem[];
};

const SOURCES: Record<string, string> = { chat: 'openai-chat-completions', responses: 'openai-responses' };

const schemaTexts = /* @__PURE__ */ new WeakMap<object, string>();

/** Gives null if nothing has changed since the last turn. */
export async function agent(run: LiveRun, key: string): Promise<object | null> {
  const { settings, context, offer: known } = run;
  const agent = run.state.agents.get(key);
  const isEnabled = (entry: Loose): unknown => {
    const enabled = rawPredicate(entry.isEnabled) ?? true;
    if (typeof enabled !== 'function') return enabled;
    return entry.onInvokeHandoff ? entry.isEnabled({ runContext: context, agent }) : enabled(context, agent);
  };
  const remote = agent.mcpServers.length ? await mcpTools(agent, context) : [];
  const listed: Loose[] = [...remote, ...agent.tools, ...agent.handoffs];
  let enabled = listed.map(isEnabled);
  if (enabled.some((flag) => typeof flag !== 'boolean')) enabled = await Promise.all(enabled);
  const offered = listed.filter((_, index) => enabled[index]);
  const hooks = agent.hasListeners() || run.runner.hasListeners();
  const inputs = [agent, agent.model, agent.modelSettings, agent.instructions, hooks, ...offered];
  if (known?.inputs.length === inputs.length && known.inputs.every((input, at) => input === inputs[at])) return null;

  let model: Loose = agent.model || settings.model;
  if (known?.agent === agent && known.inputs[1] === agent.model) model = known.model;
  else if (!model || typeof model === 'string') {
    model = await (settings.modelProvider ?? defaultModelProvider()).getModel(model || undefined);
  }
  // The model's protocol may have been imported since the run began.
  const loading = loadModules();
  if (loading) await loading;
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
    handoffs: offered.filter((entry) => !entry.type).map(getHandoff),
    inputGuardrails: [...(settings.inputGuardrails ?? []), ...agent.inputGuardrails],
    outputGuardrails: [...(settings.outputGuardrails ?? []), ...agent.outputGuardrails],
    inputs,
    history: known?.history ?? [],
  };
  return describe(run, run.offer, hooks);
}

function describe(run: LiveRun, offer: Offer, hooks: boolean): object {
  const { agent, model } = offer;
  const { timeoutMs, stallTimeoutMs, retry = model?.retriedByDefault ? {} : undefined, ...settings } = offer.settings;
  const endpoint = endpointOf(model);
  const where = `Agent '${agent.name}'`;
  if (!endpoint) {
    const method = run.sink ? 'getStreamedResponse' : 'getResponse';
    checkValue(where, 'model', model, [() => typeof model?.[method] === 'function', `a model with ${method}`]);
  } else if (agent.prompt) {
    throw new UserError(
      `${where}: \`prompt\` needs a custom model. Use \`instructions\`, or modelSettings.providerData.`,
    );
  }
  const { instructions, toolUseBehavior: use } = agent;
  const output = outputOf(agent).declaration;
  const filtersAll = Boolean(run.settings.handoffInputFilter);
  return {
    name: agent.name,
    instructions: typeof instructions === 'string' ? instructions : undefined,
    hasDynamicInstructions: typeof instructions === 'function',
    endpoint,
    price: model.price,
    unpriced: run.settings.limits?.costUsd ? findUnpriced(agent)?.name : undefined,
    retry: retry && { ...retry, policy: undefined },
    hasRetryPolicy: Boolean(retry?.policy),
    timeoutMs: timeoutMs && Math.ceil(timeoutMs),
    stallTimeoutMs: stallTimeoutMs && Math.ceil(stallTimeoutMs),
    offer: {
      functions: [
        ...offer.tools.map((it) => declare(it.name, it.description, it.parameters, it.strict)),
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
    for (const handoff of agent.handoffs) reached.add(getHandoff(handoff).agent);
    for (const tool of agent.tools) if (tool.type === 'function') reached.add(partsOf(tool).agent ?? agent);
  }
}

function declare(name: string, description: string, parameters: object, strict: boolean): object {
  let schema = schemaTexts.get(parameters);
  if (!schema) {
    schema = JSON.stringify(parameters);
    schemaTexts.set(parameters, schema);
  }
  return { name, description, schema, strict };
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

/** Of a nested agent that is not running yet. What its MCP servers offer is known only once it is. */
export function hasTool(run: LiveRun, { path, name }: Loose): boolean {
  const { tools, handoffs, mcpServers } = run.state.agents.follow(path);
  const names = [...tools.map((it) => it.name), ...handoffs.map((it) => getHandoff(it).toolName)];
  return names.includes(name) || mcpServers?.length > 0;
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
