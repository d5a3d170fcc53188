import { UserError } from '../errors.js';
import { getHandoff, type Handoff } from '../handoff.js';
import { TOOL_AGENT } from '../tool.js';
import type { AnyAgent, Loose } from '../types/index.js';
import type { AgentPath } from './protocol.js';

const plainHandoffs = /* @__PURE__ */ new WeakMap<AnyAgent, [Handoff<Loose, Loose>, description: string]>();

/** As `getHandoff`, but an agent's plain handoff is made once, not for each run. Callers never see it. */
export function handoffOf(target: AnyAgent | Handoff<Loose, Loose>): Handoff<Loose, Loose> {
  if ('onInvokeHandoff' in target) return target;
  const known = plainHandoffs.get(target);
  if (known?.[0].agentName === target.name && known[1] === target.handoffDescription) return known[0];
  const made = getHandoff(target);
  plainHandoffs.set(target, [made, target.handoffDescription]);
  return made;
}

/**
 * Names the agents that a run can reach, so that a saved state finds them again. A key is the agent's name. Where two
 * share a name, it also has the handoffs that lead there, which do not change when a list is reordered.
 */
export class AgentDirectory {
  private byKey?: Map<string, AnyAgent>;
  /** A callback may rename the agent while it runs. */
  private readonly startKey?: string;

  constructor(readonly start?: AnyAgent) {
    this.startKey = start?.name;
  }

  private get agents(): Map<string, AnyAgent> {
    if (this.byKey) return this.byKey;
    const routes = new Map<AnyAgent, string>(this.start ? [[this.start, '']] : []);
    const uses = new Map<string, number>();
    for (const [agent, route] of routes) {
      uses.set(agent.name, (uses.get(agent.name) ?? 0) + 1);
      for (const { agent: next, toolName } of agent.handoffs.map(handoffOf)) {
        if (!routes.has(next)) routes.set(next, `${route}\n${toolName}`);
      }
    }
    this.byKey = new Map();
    for (const [agent, route] of routes) this.byKey.set(agent.name + (uses.get(agent.name) === 1 ? '' : route), agent);
    return this.byKey;
  }

  /** A handoff may pick an agent that no list names. Such a run goes on in this process only. */
  keyOf(agent: AnyAgent): string {
    if (agent === this.start) return this.startKey as string;
    for (const [key, known] of this.agents) if (known === agent) return key;
    const key = this.agents.has(agent.name) ? `${agent.name}\n#${this.agents.size}` : agent.name;
    this.agents.set(key, agent);
    return key;
  }

  lookUp(key: string): AnyAgent | undefined {
    return key === this.startKey ? this.start : this.agents.get(key);
  }

  get(key: string): AnyAgent {
    const agent = this.lookUp(key);
    if (agent) return agent;
    throw new UserError(
      `Cannot resume: the saved run is with agent "${this.find(key).name}", and no one agent of that name is reached ` +
        `from "${this.start?.name}". Pass the agent that the run was started with, with the handoffs that it had.`,
    );
  }

  /** For showing only: an agent that is not at hand is just its name. */
  find(key: string): AnyAgent {
    const [name] = key.split('\n');
    return this.lookUp(key) ?? ({ name, tools: [], handoffs: [], toJSON: () => ({ name }) } as Loose);
  }

  /** The agent of a nested run, found through the tools that lead to it. */
  follow([here, next, ...rest]: AgentPath): AnyAgent {
    const agent = this.find(here.agent);
    if (!next) return agent;
    return (waysTo(agent, next)[0]?.[1] ?? new AgentDirectory()).follow([next, ...rest]);
  }
}

/** The agent tools that a step of a path may mean. Several share a name if `isEnabled` offers one at a time. */
export function waysTo({ tools }: AnyAgent, step: AgentPath[number]): [tool: Loose, agents: AgentDirectory][] {
  return tools
    .filter(({ name }) => name === step.tool)
    .map((tool: Loose): [Loose, AgentDirectory] => [tool, new AgentDirectory(tool[TOOL_AGENT])])
    .filter(([, agents]) => agents.lookUp(step.agent));
}
