export type { RunInspection } from '../inspect.js';
export { indexedDbStore } from './indexed-db.js';
export { memoryStore } from './memory.js';
export { deleteRun, inspectRun, listRuns } from './runs.js';
export { saveKeyOf } from './save-key.js';
export { storeSession } from './session.js';
export { type SqlStoreOptions, sqlStore } from './sql.js';
export type { SqlValue } from './sql-dialect.js';
export type { ListOptions, Store } from './store.js';
