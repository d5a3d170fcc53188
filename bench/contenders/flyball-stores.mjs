import { DatabaseSync } from 'node:sqlite';
import { deleteRun, inspectRun, memoryStore, sqlStore, storeSession } from 'flyball/stores';
import * as api from './agents-api.mjs';
import * as more from './agents-api-width.mjs';
import { kit } from './flyball.mjs';

/** SQLite is in memory, so that the disk is not what is timed. */
function open({ isSql }) {
  if (!isSql) return memoryStore();
  const database = new DatabaseSync(':memory:');
  return sqlStore({ dialect: 'sqlite', query: (sql, params) => database.prepare(sql).all(...params) });
}

export function journal(task, store = open(task)) {
  const runOnce = api.toolAgent(kit, task, { store, runId: 'run' });
  return () => deleteRun(store, 'run').then(runOnce);
}

export async function inspection(task) {
  const store = open(task);
  await journal(task, store)();
  return async () => {
    const { history, timeline, finalOutput } = await inspectRun(store, 'run');
    return [history.length, timeline.length, finalOutput].join();
  };
}

export function conversation(task) {
  const session = storeSession(open(task), 'talk');
  return more.conversation(kit, task, () => session.clearSession().then(() => session));
}
