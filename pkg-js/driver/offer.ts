// The agent as the loop knows it, and whether that still holds. Callers may edit an agent or a tool at any time.
import type { InputGuardrail, OutputGuardrail } from '../guardrail.js';
import type { Handoff } from '../handoff.js';
import { mergeModelSettings } from '../model-settings.js';
import { DEFAULT_SETTINGS, endpointOf } from '../models/wire-model.js';
import { rawPredicate } from '../tool.js';
import type { AnyAgent, AnyFunctionTool, HostedTool, Loose, ModelSettings } from '../types/index.js';
import { describe, hasHooks, unpricedName } from './describe.js';
import { handoffOf } from './directory.js';
import type { LiveRun } from './live-run.js';
import { Members } from './members.js';

/** The loop's questions name tools and guardrails by their place in these lists. */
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
  /** No callback or server chooses among its tools. */
  isFixed: boolean;
  /** What each turn checks, and what else a later run does. */
  members: Members;
  circumstances: Members;
  /** The JSON that the loop gets. It holds the key, so it is behind a function, which no log shows. */
  describe: () => string;
  /** Stands for that JSON. */
  number: number;
};

const SOURCES: Record<string, string> = { chat: 'openai-chat-completions', responses: 'openai-responses' };
const NONE: Loose[] = [];

const latestOffers = /* @__PURE__ */ new WeakMap<AnyAgent, Offer>();
let offersMade = 0;

/** The tools and handoffs of an agent that has no callback or server to choose among them. */
export function alwaysOffered({ tools, handoffs, mcpServers }: AnyAgent): Loose[] | undefined {
  const listed: Loose[] = [...tools, ...handoffs];
  if (!mcpServers.length && listed.every((entry) => (rawPredicate(entry.isEnabled) ?? true) === true)) return listed;
}

export function makeOffer(run: LiveRun, agent: AnyAgent, offered: Loose[], model: Loose): Offer {
  const { settings } = run;
  const offer: Offer = {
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
    isFixed: Boolean(alwaysOffered(agent)),
    members: new Members(),
    circumstances: new Members(),
    describe: () => description,
    number: ++offersMade,
  };
  const description = JSON.stringify(describe(run, offer));
  matchMembers(offer, run, offered, NONE);
  // A custom model is handed the settings themselves, which may hold what JSON does not show.
  if (offer.isFixed && model.protocol && model === (agent.model || settings.model)) {
    matchCircumstances(offer, run);
    latestOffers.set(agent, offer);
  }
  return offer;
}

/** Whether the agent is still as it was described, given what it offers now if that takes a callback to tell. */
export function isCurrent(offer: Offer, run: LiveRun, offered?: Loose[]): boolean {
  try {
    if (offered) return matchMembers(offer, run, offered, NONE);
    const { tools, handoffs, mcpServers } = offer.agent;
    return offer.isFixed && !mcpServers.length && matchMembers(offer, run, tools, handoffs);
  } catch {
    // Describing it again reports the fault.
    return false;
  }
}

/** An earlier run's offer, if this run would make the same. */
export function knownOffer(run: LiveRun, agent: AnyAgent): Offer | undefined {
  const offer = latestOffers.get(agent);
  try {
    if (offer && isCurrent(offer, run) && matchCircumstances(offer, run)) return offer;
  } catch {
    // As above.
  }
}

function matchMembers({ agent, members }: Offer, run: LiveRun, tools: Loose[], handoffs: Loose[]): boolean {
  members.begin();
  members.one(hasHooks(run, agent));
  members.deep(agent.modelSettings);
  members.one((agent.toolUseBehavior as Loose).stopAtToolNames?.join());
  matchHolder(members, agent);
  for (let at = 0; at < agent.outputGuardrails.length; at++) members.one(agent.outputGuardrails[at]);
  for (let at = 0; at < tools.length; at++) matchHolder(members, tools[at]);
  for (let at = 0; at < handoffs.length; at++) matchHolder(members, handoffs[at]);
  return members.end();
}

function matchHolder(members: Members, holder: Loose): void {
  members.one(holder);
  members.each(holder);
  // The loop is told how many guardrails there are, and would skip one that was pushed since.
  members.one(holder.inputGuardrails?.length);
  members.one(holder.outputGuardrails?.length);
}

/** All else that `makeOffer` and `describe` read. */
function matchCircumstances({ agent, tools, hosted, circumstances: all }: Offer, run: LiveRun): boolean {
  const { settings, sink } = run;
  const { outputType, modelSettings, inputGuardrails }: Loose = agent;
  const model: Loose = agent.model || settings.model;
  all.begin();
  all.one(model);
  all.each(endpointOf(model));
  all.each(model.price);
  all.deep(model[DEFAULT_SETTINGS]?.(!!sink));
  all.deep(settings.modelSettings);
  all.one(settings.modelSettings?.retry?.policy);
  all.one(modelSettings.retry?.policy);
  all.one(!sink);
  all.one(!settings.handoffInputFilter);
  all.one(unpricedName(run, agent));
  all.one(agent.getSystemPrompt);
  all.each(outputType.type === 'json_schema' ? outputType : undefined);
  matchGuardrails(all, inputGuardrails);
  matchGuardrails(all, settings.inputGuardrails);
  matchGuardrails(all, settings.outputGuardrails);
  for (let at = 0; at < tools.length; at++) all.deep(tools[at].outputSchema);
  all.deep(hosted);
  return all.end();
}

function matchGuardrails(members: Members, guardrails: Loose[] = NONE): void {
  members.one(guardrails.length);
  for (let at = 0; at < guardrails.length; at++) {
    members.one(guardrails[at]);
    members.one(guardrails[at].runInParallel);
  }
}
