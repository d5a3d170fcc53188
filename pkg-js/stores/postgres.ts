import type { Database, Dialect } from './sql-dialect.js';
import { decodeEntry, encodeEntry } from './sql-text.js';

// An index row holds about 2,700 bytes, so logs are keyed by a hash of the id and listed by its start.
const KEY = `sha256(convert_to($1::text, 'UTF8'))`;
const startOf = (text: string) => `left(${text}, 256)`;

/**
 * A PostgreSQL statement sees a snapshot, so "insert if the previous entry exists" could slip in beside a delete and
 * leave a stray entry. Each log therefore has a row with its length, which every append and delete has to lock.
 */
export function postgres(database: Database, table: string): Dialect {
  const entries = `"${table}"`;
  const logs = `"${table}_logs"`;
  const listed = `"${table}_listed"`;

  const createLog = `INSERT INTO ${logs} VALUES (${KEY}, $1::text, 1) ON CONFLICT DO NOTHING`;
  const extendLog = `UPDATE ${logs} SET length = length + 1 WHERE log = ${KEY} AND length = $2::integer`;

  return {
    async createTables() {
      // IF NOT EXISTS would fail when two sessions race, and needs the CREATE privilege even with nothing to do.
      const exists = `EXISTS (SELECT FROM pg_class WHERE relname = '${table}_logs' AND pg_table_is_visible(oid))`;
      await database.execute(`DO $$ BEGIN
        IF ${exists} THEN RETURN; END IF;
        PERFORM pg_advisory_xact_lock(hashtext('${logs}'));
        IF ${exists} THEN RETURN; END IF;
        CREATE TABLE ${logs} (log bytea PRIMARY KEY, id text COLLATE "C" NOT NULL, length integer NOT NULL);
        CREATE INDEX ${listed} ON ${logs} (${startOf('id')});
        CREATE TABLE ${entries} (
          log bytea REFERENCES ${logs} ON DELETE CASCADE, seq integer, body text NOT NULL, PRIMARY KEY (log, seq));
      END $$`);
    },

    async read(id) {
      const sql = `SELECT body FROM ${entries} WHERE log = ${KEY} ORDER BY seq`;
      return (await database.rows<{ body: string }>(sql, id)).map((row) => decodeEntry(row.body));
    },

    async append(id, index, entry) {
      const sql = `WITH won AS (${index === 0 ? createLog : extendLog} RETURNING log)
        INSERT INTO ${entries} SELECT log, $2::integer, $3::text FROM won RETURNING seq`;
      return (await database.rows(sql, id, index, encodeEntry(entry))).length > 0;
    },

    list(from, to, limit) {
      const sql = `SELECT id FROM ${logs}
        WHERE ${startOf('id')} BETWEEN ${startOf('$1::text')} AND ${startOf('$2::text')} AND id >= $1 AND id < $2
        ORDER BY ${startOf('id')}, id LIMIT $3`;
      return database.rows(sql, from, to, limit);
    },

    async delete(id) {
      await database.execute(`DELETE FROM ${logs} WHERE log = ${KEY}`, id);
    },
  };
}
