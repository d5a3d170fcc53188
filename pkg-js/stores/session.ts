import { UserError } from '../errors.js';
import type { Session } from '../session.js';
import type { AgentInputItem } from '../types/index.js';
import { replaces } from './batches.js';
import { saveKeyOf } from './save-key.js';
import type { Store } from './store.js';

const VERSION = 1;

/** A pop names its item, so that it cannot take another one after the session was cleared and refilled. */
type Change = { batch: string; add: AgentInputItem[] } | { pop: string };

/**
 * A conversation kept in a store. Any number of processes may use it at once: each `addItems` lands whole, and no two
 * `popItem` calls get the same item.
 */
export function storeSession(store: Store, sessionId: string): Session {
  if (typeof store?.append !== 'function' || typeof sessionId !== 'string' || sessionId === '') {
    throw new UserError('storeSession takes a store and a session id, which is a string that is not empty.');
  }
  const id = `session:${sessionId}`;
  let length: number | undefined;
  let previous: Promise<unknown> = Promise.resolve();

  /** Keeps calls in the order they were made, even if the caller does not wait for each. */
  function inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = previous.then(work);
    previous = result.catch(() => {});
    return result;
  }

  async function load(): Promise<{ items: Map<string, AgentInputItem>; length: number }> {
    const entries = await store.read(id);
    const items = replay(entries, sessionId);
    length = entries.length;
    return { items, length };
  }

  async function append(index: number, entry: string): Promise<boolean> {
    length = undefined;
    const won = await store.append(id, index, entry);
    if (won) length = index + 1;
    return won;
  }

  return {
    getSessionId: async () => sessionId,
    getItems: (limit) =>
      inTurn(async () => {
        const items = [...(await load()).items.values()];
        return limit === undefined ? items : items.slice(Math.max(0, items.length - limit));
      }),
    async addItems(items) {
      if (!Array.isArray(items)) throw new UserError('addItems takes an array of items.');
      if (items.length === 0) return;
      const batch = saveKeyOf(items) ?? crypto.getRandomValues(new Uint32Array(2)).join('-');
      const entry = encode({ batch, add: items });
      await inTurn(() => contend(async () => append(length ?? (await load()).length, entry)));
    },
    popItem: () =>
      inTurn(async () => {
        let last: [string, AgentInputItem] | undefined;
        await contend(async () => {
          const loaded = await load();
          last = [...loaded.items].at(-1);
          return !last || append(loaded.length, encode({ pop: last[0] }));
        });
        return last?.[1];
      }),
    clearSession: () =>
      inTurn(() => {
        length = undefined;
        return store.delete(id);
      }),
  };
}

/** Tries a compare-and-swap until it wins. Random, growing pauses spread out a crowd of writers. */
async function contend(attempt: () => Promise<boolean>): Promise<void> {
  for (let losses = 0; !(await attempt()); losses++) {
    if (losses === 100) throw new Error('The store refused 100 writes to this session in a row. Nothing was changed.');
    await new Promise((resolve) => setTimeout(resolve, Math.random() * Math.min(2 ** losses, 250)));
  }
}

function encode(change: Change): string {
  return JSON.stringify({ version: VERSION, ...change }, function (key, value) {
    // JSON would turn bytes into an object of numbers, which no model accepts.
    if (ArrayBuffer.isView(this[key]) || value instanceof ArrayBuffer) {
      throw new UserError(`A session item holds raw bytes in "${key}". Pass them as base64 or a data URL.`);
    }
    return value;
  });
}

function replay(entries: string[], sessionId: string): Map<string, AgentInputItem> {
  const items = new Map<string, AgentInputItem>();
  const batches = new Map<string, AgentInputItem[]>();
  for (const [index, entry] of entries.entries()) {
    const change = decode(entry, `Entry ${index} of session "${sessionId}"`);
    if ('pop' in change) {
      items.delete(change.pop);
      continue;
    }
    const { batch, add } = change;
    const earlier = batches.get(batch);
    if (earlier && !replaces(add, earlier)) continue;
    batches.set(batch, add);
    for (const [at, item] of add.entries()) {
      items.delete(`${batch}/${at}`);
      items.set(`${batch}/${at}`, item);
    }
  }
  return items;
}

function decode(entry: string, where: string): Change {
  const damaged = (cause?: unknown) =>
    Object.assign(new UserError(`${where} is damaged. Restore it from a backup, or clear the session.`), { cause });
  let change: { version?: number; batch?: unknown; add?: unknown; pop?: unknown } | null;
  try {
    change = JSON.parse(entry);
  } catch (cause) {
    throw damaged(cause);
  }
  if (Number(change?.version) > VERSION) {
    throw new UserError(`${where} has format version ${change?.version}, newer than ${VERSION}. Upgrade flyball.`);
  }
  if (change?.version !== VERSION) throw damaged();
  if (typeof change.pop === 'string') return { pop: change.pop };
  if (typeof change.batch === 'string' && Array.isArray(change.add)) return { batch: change.batch, add: change.add };
  throw damaged();
}
