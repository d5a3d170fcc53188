import { UserError } from '../errors.js';
import { checkValue, STRING } from '../options.js';
import { idRange } from './id-range.js';
import type { Store } from './store.js';

type EntryKey = [id: string, index: number];

const ENTRIES = 'entries';
const SCHEMA_VERSION = 1;
const OPEN_TIMEOUT_MS = 10_000;

/**
 * A store in the browser's IndexedDB, shared by the tabs and workers of one origin.
 *
 * @param name The database, which the store keeps to itself.
 */
export function indexedDbStore(name = 'flyball'): Store {
  checkValue('indexedDbStore', 'name', name, STRING);
  let connection: Promise<IDBDatabase> | undefined;

  async function begin(mode: IDBTransactionMode): Promise<IDBTransaction> {
    for (let reopened = false; ; reopened = true) {
      connection ??= open(name);
      const used = connection;
      try {
        // Without 'strict', a commit is reported before it reaches the disk.
        return (await used).transaction(ENTRIES, mode, { durability: 'strict' });
      } catch (error) {
        if (connection === used) connection = undefined;
        const wasClosed = (error as Error).name === 'InvalidStateError';
        if (!wasClosed || reopened) throw error;
      }
    }
  }

  /** Gives the result of `work` once its transaction has committed. */
  async function transact<T>(mode: IDBTransactionMode, work: (entries: IDBObjectStore) => Promise<T>): Promise<T> {
    const transaction = await begin(mode);
    const committed = new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error ?? new Error('The IndexedDB transaction was aborted.'));
    });
    const [result] = await Promise.all([work(transaction.objectStore(ENTRIES)), committed]);
    return result;
  }

  return {
    read: (id) => transact('readonly', (entries) => resultOf(entries.getAll(keysOf(id)))),
    append: (id, index, entry) =>
      transact('readwrite', async (entries) => {
        const last = await resultOf(entries.openKeyCursor(keysOf(id), 'prev'));
        if ((last ? (last.key as EntryKey)[1] + 1 : 0) !== index) return false;
        entries.add(entry, [id, index]);
        return true;
      }),
    list: (options) =>
      transact('readonly', async (entries) => {
        const { from, prefix, limit } = idRange(options);
        const ids: string[] = [];
        const request = entries.openKeyCursor(IDBKeyRange.lowerBound([from]));
        for (let cursor = await resultOf(request); cursor && ids.length < limit; cursor = await resultOf(request)) {
          const [id] = cursor.key as EntryKey;
          if (!id.startsWith(prefix)) break;
          ids.push(id);
          cursor.continue([id, Infinity]);
        }
        return ids;
      }),
    delete: (id) => transact('readwrite', (entries) => resultOf(entries.delete(keysOf(id)))),
  };
}

function keysOf(id: string): IDBKeyRange {
  return IDBKeyRange.bound([id, 0], [id, Infinity]);
}

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function open(name: string): Promise<IDBDatabase> {
  if (typeof indexedDB === 'undefined') {
    throw new UserError('This runtime has no IndexedDB. Use sqlStore or memoryStore here.');
  }
  const request = indexedDB.open(name, SCHEMA_VERSION);
  request.onupgradeneeded = () => request.result.createObjectStore(ENTRIES);
  const notOurs = () =>
    new UserError(
      `The IndexedDB database "${name}" belongs to other code or to a newer flyball. Give indexedDbStore another name.`,
    );

  const database = await new Promise<IDBDatabase>((resolve, reject) => {
    // An open that queues behind someone else's blocked upgrade or deletion gets no event at all.
    const timer = setTimeout(() => {
      request.onsuccess = () => request.result.close();
      reject(new Error(`The IndexedDB database "${name}" is blocked by another connection. Close the other tabs.`));
    }, OPEN_TIMEOUT_MS);
    resultOf(request)
      .then(resolve, (error) => reject(error.name === 'VersionError' ? notOurs() : error))
      .finally(() => clearTimeout(timer));
  });
  if (!database.objectStoreNames.contains(ENTRIES)) {
    database.close();
    throw notOurs();
  }
  // Staying open would block the tab that wants to upgrade or delete the database.
  database.onversionchange = () => database.close();
  return database;
}
