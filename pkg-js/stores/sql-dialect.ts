/** A value bound to a placeholder. */
export type SqlValue = string | number;

export interface Database {
  /** Runs a statement for its effect. */
  execute(sql: string, ...params: SqlValue[]): Promise<unknown>;
  rows<Row>(sql: string, ...params: SqlValue[]): Promise<Row[]>;
}

/**
 * A store's operations in one SQL dialect, on ids that are already encoded.
 * Statements may go to different connections of a pool, so none relies on a transaction.
 */
export interface Dialect {
  createTables(): Promise<void>;
  read(id: string): Promise<string[]>;
  append(id: string, index: number, entry: string): Promise<boolean>;
  /** Ids from `from` up to but not including `to`. */
  list(from: string, to: string, limit: number): Promise<Array<{ id: string }>>;
  delete(id: string): Promise<void>;
}
