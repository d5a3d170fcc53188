import type { Agent } from './agent.js';
import type { RunContext } from './context.js';
import { checkValue, FUNCTION } from './options.js';
import type {
  AgentInputItem,
  AgentOutputType,
  AnyAgent,
  Loose,
  TextOutput,
  Tool,
  ToolCallItem,
  UnknownContext,
} from './types/index.js';

type Listener<Args extends unknown[]> = (...args: Args) => void;
type Entry = { type: PropertyKey; listener: (...args: Loose) => unknown; once: boolean };

/** Listeners run in the order they were added and are not awaited. One that throws fails the run. */
export class Emitter<Events extends Record<string, unknown[]>> {
  // Replaced, never changed in place, so a listener may add or remove others while an event is being sent.
  private listeners: readonly Entry[] = [];

  on<K extends keyof Events>(type: K, listener: Listener<Events[K]>): this {
    return this.listen({ type, listener, once: false });
  }

  once<K extends keyof Events>(type: K, listener: Listener<Events[K]>): this {
    return this.listen({ type, listener, once: true });
  }

  off<K extends keyof Events>(type: K, listener: Listener<Events[K]>): this {
    return this.forget(this.listeners.findLast((entry) => entry.type === type && entry.listener === listener));
  }

  /** Returns whether anyone listened. */
  emit<K extends keyof Events>(type: K, ...args: Events[K]): boolean {
    const entries = this.listeners.filter((entry) => entry.type === type);
    for (const entry of entries) {
      if (entry.once) this.forget(entry);
      const returned = entry.listener(...args);
      // Left unhandled, an async listener's failure would end the process and every run in it.
      if (returned instanceof Promise) returned.catch(console.error);
    }
    return entries.length > 0;
  }

  /** @internal Whether anyone listens to `type`, or to anything when it is left out. */
  hasListeners(type?: keyof Events): boolean {
    return this.listeners.some((entry) => !type || entry.type === type);
  }

  private listen(entry: Entry): this {
    checkValue('on', 'listener', entry.listener, FUNCTION);
    this.listeners = [...this.listeners, entry];
    return this;
  }

  private forget(gone?: Entry): this {
    this.listeners = this.listeners.filter((entry) => entry !== gone);
    return this;
  }
}

type Call = { toolCall: ToolCallItem };

export type AgentHookEvents<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> = {
  agent_start: [context: RunContext<TContext>, agent: Agent<TContext, TOutput>, turnInput?: AgentInputItem[]];
  agent_end: [context: RunContext<TContext>, output: string];
  agent_handoff: [context: RunContext<TContext>, nextAgent: AnyAgent];
  agent_tool_start: [context: RunContext<TContext>, tool: Tool<Loose>, details: Call];
  agent_tool_end: [context: RunContext<TContext>, tool: Tool<Loose>, result: string, details: Call];
};

export type RunHookEvents<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> = {
  agent_start: [context: RunContext<TContext>, agent: Agent<TContext, TOutput>, turnInput?: AgentInputItem[]];
  agent_end: [context: RunContext<TContext>, agent: Agent<TContext, TOutput>, output: string];
  agent_handoff: [context: RunContext<TContext>, fromAgent: AnyAgent, toAgent: AnyAgent];
  agent_tool_start: [context: RunContext<TContext>, agent: Agent<TContext, TOutput>, tool: Tool, details: Call];
  agent_tool_end: [
    context: RunContext<TContext>,
    agent: Agent<TContext, TOutput>,
    tool: Tool,
    result: string,
    details: Call,
  ];
};

/** The events of one agent, in whichever run it takes part. */
export class AgentHooks<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> extends Emitter<
  AgentHookEvents<TContext, TOutput>
> {}

/** The events of every agent in a runner's runs. */
export class RunHooks<TContext = UnknownContext, TOutput extends AgentOutputType = TextOutput> extends Emitter<
  RunHookEvents<TContext, TOutput>
> {}
