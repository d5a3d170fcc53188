import { idRange } from './id-range.js';
import type { Store } from './store.js';

/** A store that lasts as long as this object: for tests, and for guarding against doubled requests in one process. */
export function memoryStore(): Store {
  const logs = new Map<string, string[]>();
  return {
    async read(id) {
      return [...(logs.get(id) ?? [])];
    },
    async append(id, index, entry) {
      const log = logs.get(id) ?? [];
      if (log.length !== index) return false;
      log.push(entry);
      logs.set(id, log);
      return true;
    },
    async list(options) {
      const { from, prefix, limit } = idRange(options);
      const ids = [...logs.keys()].filter((id) => id >= from && id.startsWith(prefix));
      return ids.sort().slice(0, limit);
    },
    async delete(id) {
      logs.delete(id);
    },
  };
}
