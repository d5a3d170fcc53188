import { idRange } from './id-range.js';
import type { Store } from './store.js';

/** A store that lasts as long as this object: for tests, and for guarding against doubled requests in one process. */
export function memoryStore(): Store {
  const logs = new Map<string, string[]>();
  const sortedIds: string[] = [];
  /** Of the first id that is not below `id`. */
  const placeOf = (id: string): number => {
    let [low, high] = [0, sortedIds.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (sortedIds[middle] < id) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return {
    async read(id) {
      return [...(logs.get(id) ?? [])];
    },
    async append(id, index, entry) {
      const log = logs.get(id) ?? [];
      if (log.length !== index) return false;
      if (!index) sortedIds.splice(placeOf(id), 0, id);
      log.push(entry);
      logs.set(id, log);
      return true;
    },
    async list(options) {
      const { from, prefix, limit } = idRange(options);
      const first = placeOf(from);
      return sortedIds.slice(first, first + limit).filter((id) => id.startsWith(prefix));
    },
    async delete(id) {
      if (logs.delete(id)) sortedIds.splice(placeOf(id), 1);
    },
  };
}
