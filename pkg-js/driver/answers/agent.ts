// The loop's questions about an agent.
import type { RunContext } from '../../context.js';
import { mcpTools } from '../../mcp-tools.js';
import { defaultModelProvider } from '../../models/provider.js';
import { checkValue, STRING } from '../../options.js';
import { parseText } from '../../schema/index.js';
import { partsOf, rawPredicate, TOOL_CONTEXT } from '../../tool.js';
import type { AnyAgent, Awaitable, Loose } from '../../types/index.js';
import { loadModules } from '../../wasm/index.js';
import { type AgentDirectory, handoffOf, waysTo } from '../directory.js';
import type { LiveRun } from '../live-run.js';
import { alwaysOffered, isCurrent, knownOffer, makeOffer, type Offer } from '../offer.js';
import { Send } from '../protocol.js';
import type { Question } from '../question.js';

/** Gives null if the loop holds the agent and nothing has changed. It waits only for what it must. */
export function agent(run: LiveRun, { key, isHeld }: Loose, question: Question): unknown {
  const answer = (offer: Offer): unknown => {
    if (isHeld && offer === run.offer) return null;
    run.offer = offer;
    return question.end(Send.agent, offer.describe(), offer.number);
  };
  const offer = currentOffer(run, run.state.agents.get(key));
  return 'then' in offer ? offer.then(answer) : answer(offer);
}

function currentOffer(run: LiveRun, agent: AnyAgent): Awaitable<Offer> {
  const offered = alwaysOffered(agent);
  if (offered) return offerOf(run, agent, offered);
  return offeredNow(agent, run.context).then((tools) => offerOf(run, agent, tools));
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

function offerOf(run: LiveRun, agent: AnyAgent, offered: Loose[]): Awaitable<Offer> {
  const { settings, offer: last } = run;
  const isLast = last?.agent === agent;
  const known = isLast && isCurrent(last, run, offered) ? last : knownOffer(run, agent);
  if (known) return known;
  const model: Loose = isLast && last.asked === agent.model ? last.model : agent.model || settings.model;
  // The model's protocol may have been imported since the run began.
  if (model && typeof model !== 'string' && !loadModules()) return makeOffer(run, agent, offered, model);
  const provider = settings.modelProvider ?? defaultModelProvider();
  return Promise.resolve(model && typeof model !== 'string' ? model : provider.getModel(model || undefined)).then(
    async (found) => {
      await loadModules();
      return makeOffer(run, agent, offered, found);
    },
  );
}

/** Of a nested agent that is not running yet. Unless the loop `callsBack`, a tool that it might offer counts. */
export function hasTool(run: LiveRun, { path, name, callsBack }: Loose): Promise<boolean> {
  const isAt = async (depth: number, agents: AgentDirectory, context: RunContext<Loose>): Promise<boolean> => {
    const [agent, next] = [agents.get(path[depth].agent), path[depth + 1]];
    if (!next) {
      if (agent.mcpServers.length && !callsBack) return true;
      const offered: Loose[] = callsBack ? await offeredNow(agent, context) : [...agent.tools, ...agent.handoffs];
      return offered.some((it) => (it.type ? it.name : handoffOf(it).toolName) === name);
    }
    for (const [tool, below] of waysTo(agent, next)) {
      const parsed: Loose = callsBack && (await parseText(next.arguments, partsOf(tool).parse));
      if (await isAt(depth + 1, below, tool[TOOL_CONTEXT](context, parsed.value))) return true;
    }
    return false;
  };
  return isAt(0, run.state.agents, run.context);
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
