import { UserError } from '../errors.js';
import { checkOptions, FUNCTION, oneOf, type Rule } from '../options.js';
import { idRange } from './id-range.js';
import { postgres } from './postgres.js';
import type { Database, Dialect, SqlValue } from './sql-dialect.js';
import { AFTER_ANY_ID, decodeId, encodeId } from './sql-text.js';
import { sqlite } from './sqlite.js';
import type { Store } from './store.js';

export interface SqlStoreOptions {
  /** `'sqlite'` (also D1 and Durable Objects) writes placeholders as `?`, and `'postgres'` as `$1`. */
  dialect: 'sqlite' | 'postgres';
  /** Runs one statement, outside any transaction, and gives its rows as objects, those of `RETURNING` included. */
  query(sql: string, params: SqlValue[]): readonly unknown[] | PromiseLike<readonly unknown[]>;
  /** Created on first use. Default: `flyball_journal`. */
  table?: string;
}

const DIALECTS = { sqlite, postgres };
const OPTIONS: Record<string, Rule> = {
  dialect: oneOf(...Object.keys(DIALECTS)),
  query: FUNCTION,
  // A name cannot be bound as a parameter. PostgreSQL cuts names at 63 bytes, and suffixes are added to this one.
  table: [
    (name) => typeof name === 'string' && /^[A-Za-z_]\w{0,47}$/.test(name),
    '1 to 48 letters, digits or underscores, with no digit first',
  ],
};
const LOCK_WAIT_MS = 10_000;

/**
 * A store in SQLite or PostgreSQL, through whichever driver you already use.
 *
 * @example
 * sqlStore({ dialect: 'sqlite', query: (sql, params) => db.prepare(sql).all(...params) });
 * sqlStore({ dialect: 'postgres', query: async (sql, params) => (await pool.query(sql, params)).rows });
 */
export function sqlStore(options: SqlStoreOptions): Store {
  checkOptions('sqlStore', options, OPTIONS, ['dialect', 'query']);
  const dialect = DIALECTS[options.dialect](databaseOver(options.query), options.table ?? 'flyball_journal');
  // A flag, not a shared promise: on Workers, a promise that a cancelled request began never settles.
  let created = false;
  async function tables(): Promise<Dialect> {
    if (!created) await dialect.createTables();
    created = true;
    return dialect;
  }

  return {
    read: async (id) => (await tables()).read(encodeId(id)),
    append: async (id, index, entry) => (await tables()).append(encodeId(id), index, entry),
    async list(options) {
      const { from, prefix, limit } = idRange(options);
      // `from` may be one character longer than the longest id.
      const start = encodeId(from.slice(0, -1)) + encodeId(from.slice(-1));
      const rows = await (await tables()).list(start, encodeId(prefix) + AFTER_ANY_ID, limit);
      return rows.map((row) => decodeId(row.id));
    },
    delete: async (id) => (await tables()).delete(encodeId(id)),
  };
}

function databaseOver(query: SqlStoreOptions['query']): Database {
  async function execute(sql: string, ...params: SqlValue[]): Promise<unknown> {
    for (const deadline = Date.now() + LOCK_WAIT_MS; ; ) {
      try {
        return await query(sql, params);
      } catch (error) {
        // By default SQLite refuses a statement, unapplied, while another process writes.
        if (!String(error).includes('database is locked') || Date.now() > deadline) throw error;
        await new Promise((resolve) => setTimeout(resolve, Math.random() * 20));
      }
    }
  }

  return {
    execute,
    async rows(sql, ...params) {
      const rows = await execute(sql, ...params);
      if (Array.isArray(rows) && !Array.isArray(rows[0])) return rows;
      throw new UserError(
        'The query function of sqlStore must give an array with an object for each row: ' +
          '`.rows` of a pg result, `.results` of a D1 result, or `.toArray()` of a Durable Object cursor.',
      );
    },
  };
}
