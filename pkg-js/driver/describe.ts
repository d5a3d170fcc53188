// An agent as the JSON of `src/machine/agent.rs`.
import { Agent, outputOf } from '../agent.js';
import { UserError } from '../errors.js';
import { endpointOf } from '../models/wire-model.js';
import { checkValue } from '../options.js';
import { partsOf, type ToolParts } from '../tool.js';
import type { AnyAgent, AnyFunctionTool, Loose } from '../types/index.js';
import { checkProtocol } from '../wasm/index.js';
import { handoffOf } from './directory.js';
import type { LiveRun } from './live-run.js';
import type { Offer } from './offer.js';

const schemaTexts = /* @__PURE__ */ new WeakMap<object, string>();

export function describe(run: LiveRun, offer: Offer): object {
  const { agent, model } = offer;
  const { timeoutMs, stallTimeoutMs, retry = model?.retriedByDefault ? {} : undefined, ...settings } = offer.settings;
  if (model?.outputLimit) settings.maxTokens = model.outputLimit(settings);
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
    unpriced: unpricedName(run, agent),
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
    hooks: hasHooks(run, agent),
  };
}

export function hasHooks({ runner }: LiveRun, agent: AnyAgent): boolean {
  return agent.hasListeners() || runner.hasListeners();
}

/** A missing price is better found now than after money has been spent. A model given by name is checked on use. */
export function unpricedName({ settings }: LiveRun, start: AnyAgent): string | undefined {
  if (!settings.limits?.costUsd) return;
  const reached = new Set([start]);
  for (const agent of reached) {
    if (typeof agent.model === 'object' && !agent.model.price) return agent.name;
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
