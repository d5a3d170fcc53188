import { DatabaseSync } from 'node:sqlite';
import { inspectRun, memoryStore, sqlStore, storeSession } from 'flyball/stores';
import * as more from './agents-api-width.mjs';
import { kit } from './flyball.mjs';
import { journaled } from './flyball-journal.mjs';

/** SQLite is in memory, so that the disk is not what is timed. */
function open({ isSql, query }) {
  if (query) return sqlStore({ dialect: 'postgres', query });
  if (!isSql) return memoryStore();
  const database = new DatabaseSync(':memory:');
  return sqlStore({ dialect: 'sqlite', query: (sql, params) => database.prepare(sql).all(...params) });
}

export const journal = (task) => journaled(task, open(task));

export async function inspection(task) {
  const store = open(task);
  await journaled(task, store)();
  return async () => {
    const { history, timeline, finalOutput } = await inspectRun(store, 'run');
    return [history.length, timeline.length, finalOutput].join();
  };
}

export function conversation(task) {
  const session = storeSession(open(task), 'talk');
  return more.conversation(kit, task, () => session.clearSession().then(() => session));
}
