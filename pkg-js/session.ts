import type { RunContext } from './context.js';
import { copy } from './copy.js';
import { checkOptions, listOf, STRING } from './options.js';
import { replaces } from './stores/batches.js';
import { saveKeyOf } from './stores/save-key.js';
import type { AgentInputItem, Awaitable } from './types/index.js';

/** A conversation that outlives one run. A run reads it before it starts and adds what happened. */
export interface Session {
  getSessionId(): Promise<string>;
  /** Oldest first. With `limit`, only that many of the newest. */
  getItems(limit?: number): Promise<AgentInputItem[]>;
  addItems(items: AgentInputItem[]): Promise<void>;
  /** Removes and returns the newest item. */
  popItem(): Promise<AgentInputItem | undefined>;
  clearSession(): Promise<void>;
  /** Changes a stored item before the model reads it. */
  prepareHistoryItemForModelInput?(item: AgentInputItem): AgentInputItem;
}

/** A session that is told which run is asking, as one that serves several tenants must be. */
export interface RunContextAwareSession<TContext = unknown> extends Session {
  readonly acceptsRunContext: true;
  getItems(limit?: number, runContext?: RunContext<TContext>): Promise<AgentInputItem[]>;
  addItems(items: AgentInputItem[], runContext?: RunContext<TContext>): Promise<void>;
}

/** Builds the model's input from the stored items and the run's new input. */
export type SessionInputCallback = (
  historyItems: AgentInputItem[],
  newItems: AgentInputItem[],
) => Awaitable<AgentInputItem[]>;

export type MemorySessionOptions = { sessionId?: string; initialItems?: AgentInputItem[] };

/** A session in memory. Items are copied on the way in and out. */
export class MemorySession implements Session {
  private sessionId?: string;
  private items: AgentInputItem[];
  private batches = new Map<string | undefined, AgentInputItem[]>();

  constructor(options: MemorySessionOptions = {}) {
    checkOptions('MemorySession', options, { sessionId: STRING, initialItems: listOf('items', () => true) });
    this.sessionId = options.sessionId;
    this.items = copy(options.initialItems ?? []);
  }

  async getSessionId(): Promise<string> {
    // Made on first use, as Workers forbid random values at import time. `randomUUID` would need an https page.
    this.sessionId ??= crypto.getRandomValues(new Uint32Array(4)).join('-');
    return this.sessionId;
  }

  async getItems(limit = Infinity): Promise<AgentInputItem[]> {
    return limit >= 1 ? copy(this.items.slice(-limit)) : [];
  }

  async addItems(items: AgentInputItem[]): Promise<void> {
    const [key, added] = [saveKeyOf(items), copy(items)];
    const earlier = this.batches.get(key);
    if (earlier) {
      if (!replaces(added, earlier)) return;
      const replaced = new Set(earlier);
      this.items = this.items.filter((item) => !replaced.has(item));
    }
    if (key) this.batches.set(key, added);
    for (const item of added) this.items.push(item);
  }

  async popItem(): Promise<AgentInputItem | undefined> {
    return this.items.pop();
  }

  async clearSession(): Promise<void> {
    this.items = [];
    this.batches.clear();
  }
}
