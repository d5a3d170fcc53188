import { sqlStore } from '../stores/sql.js';
import type { SqlValue } from '../stores/sql-dialect.js';
import type { Store } from '../stores/store.js';

export type D1Binding = {
  prepare(sql: string): { bind(...values: SqlValue[]): { all(): Promise<{ results: unknown[] }> } };
};

export type ObjectStorage = { sql: { exec(sql: string, ...values: SqlValue[]): { toArray(): unknown[] } } };

/** A store in a D1 database. */
export function d1Store(database: D1Binding, options: { table?: string } = {}): Store {
  const query = async (sql: string, params: SqlValue[]) => {
    const statement = database.prepare(sql).bind(...params);
    return (await statement.all()).results;
  };
  return sqlStore({ ...options, dialect: 'sqlite', query });
}

/**
 * A store in the `ctx.storage` of a SQLite-backed Durable Object. An append may resolve before it is on disk, but the
 * runtime lets no request or reply leave the object until it is.
 */
export function durableObjectStore(storage: ObjectStorage, options: { table?: string } = {}): Store {
  return sqlStore({
    ...options,
    dialect: 'sqlite',
    query: (sql, params) => storage.sql.exec(sql, ...params).toArray(),
  });
}
