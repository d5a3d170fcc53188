import { inspectJournal, type RunInspection } from '../inspect.js';
import { checkOptions, checkValue, NAME } from '../options.js';
import { LIST_OPTIONS } from './id-range.js';
import type { ListOptions, Store } from './store.js';

const RUN = 'run:';

/** The ids of the runs in a store, in ascending order. Pass the last one as `after` for the next page. */
export async function listRuns(store: Store, options: ListOptions = {}): Promise<string[]> {
  checkOptions('listRuns', options, LIST_OPTIONS);
  const { prefix = '', after, limit } = options;
  const ids = await store.list({ prefix: RUN + prefix, after: after === undefined ? undefined : RUN + after, limit });
  return ids.map((id) => id.slice(RUN.length));
}

/** What a run has done so far, or `undefined` if there is no such run. It writes nothing and needs no agent. */
export async function inspectRun(store: Store, runId: string): Promise<RunInspection | undefined> {
  const entries = await store.read(logOf('inspectRun', runId));
  return entries.length === 0 ? undefined : inspectJournal(entries);
}

/** Forgets a run, and with it which effects took place: the same `runId` then starts from the beginning. */
export async function deleteRun(store: Store, runId: string): Promise<void> {
  await store.delete(logOf('deleteRun', runId));
}

function logOf(where: string, runId: string): string {
  checkValue(where, 'runId', runId, NAME);
  return RUN + runId;
}
