import type { Database, Dialect } from './sql-dialect.js';
import { decodeEntry, encodeEntry } from './sql-text.js';

// D1 and Durable Objects allow 2 MB a row. A part of this many code units fits beside the longest id, however escaped.
const PART_LENGTH = 250_000;
// D1 also bounds the result of one query, so a long log is read in pages of about this many code units.
const PAGE_LENGTH = 4_000_000;

interface Row {
  seq: number;
  part: number;
  writer: string;
}

/**
 * An entry is one row with `part` 0, and a large entry has further parts with the same `writer`. Those are written
 * first and count for nothing until part 0 lands. SQLite runs writes one at a time, so that statement is the swap.
 */
export function sqlite(database: Database, table: string): Dialect {
  const entries = `"${table}"`;
  const committed = `${entries} AS own WHERE id = ? AND (part = 0 OR EXISTS (
    SELECT 1 FROM ${entries} WHERE id = own.id AND seq = own.seq AND part = 0 AND writer = own.writer))`;

  /** Gives `undefined` if the log was deleted between two pages. */
  async function readPages(id: string): Promise<string[] | undefined> {
    const outline = await database.rows<Row & { size: number }>(
      `SELECT seq, part, writer, size FROM ${committed} ORDER BY seq, part`,
      id,
    );
    const log: string[] = [];
    for (const page of pagesOf(outline)) {
      const rows = await database.rows<Row & { body: string }>(
        `SELECT seq, part, writer, body FROM ${committed} AND (seq, part) >= (?, ?) ORDER BY seq, part LIMIT ?`,
        id,
        page[0].seq,
        page[0].part,
        page.length,
      );
      if (page.some((expected, at) => rows[at]?.writer !== expected.writer)) return undefined;
      for (const { part, body } of rows) log.push((Number(part) === 0 ? '' : log.pop()) + decodeEntry(body));
    }
    return log;
  }

  /** Gives `undefined` if a delete took some of the parts before the swap. */
  async function appendParts(id: string, index: number, entry: string): Promise<boolean | undefined> {
    const writer = crypto.getRandomValues(new Uint32Array(2)).join('-');
    const further = Math.max(0, Math.ceil(entry.length / PART_LENGTH) - 1);
    const own = 'id = ? AND seq = ? AND writer = ?';
    const valuesOf = (part: number) => {
      const text = entry.slice(part * PART_LENGTH, (part + 1) * PART_LENGTH);
      return [id, index, part, writer, text.length, encodeEntry(text)];
    };

    for (let part = 1; part <= further; part++) {
      await database.execute(`INSERT INTO ${entries} VALUES (?, ?, ?, ?, ?, ?)`, ...valuesOf(part));
    }
    const won = await database.rows(
      `INSERT INTO ${entries} SELECT ?, ?, ?, ?, ?, ?
        WHERE coalesce((SELECT seq + 1 FROM ${entries} WHERE id = ? AND part = 0 ORDER BY seq DESC LIMIT 1), 0) = ?
        AND (SELECT count(*) FROM ${entries} WHERE ${own}) = ? RETURNING seq`,
      ...valuesOf(0),
      ...[id, index],
      ...[id, index, writer, further],
    );
    if (won.length > 0 || further === 0) return won.length > 0;
    const withdrawn = await database.rows(`DELETE FROM ${entries} WHERE ${own} RETURNING part`, id, index, writer);
    return withdrawn.length === further ? false : undefined;
  }

  return {
    async createTables() {
      await database.execute(`CREATE TABLE IF NOT EXISTS ${entries} (
        id TEXT NOT NULL, seq INTEGER NOT NULL, part INTEGER NOT NULL, writer TEXT NOT NULL,
        size INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (id, seq, part, writer))`);
      await database.execute(
        `CREATE INDEX IF NOT EXISTS "${table}_listed" ON ${entries} (id) WHERE seq = 0 AND part = 0`,
      );
    },
    read: (id) => despiteDeletes(() => readPages(id)),
    append: (id, index, entry) => despiteDeletes(() => appendParts(id, index, entry)),
    list(from, to, limit) {
      const sql = `SELECT id FROM ${entries} WHERE seq = 0 AND part = 0 AND id >= ? AND id < ? ORDER BY id LIMIT ?`;
      return database.rows(sql, from, to, limit);
    },
    async delete(id) {
      await database.execute(`DELETE FROM ${entries} WHERE id = ?`, id);
    },
  };
}

function* pagesOf<T extends { size: number }>(rows: T[]): Generator<T[]> {
  for (let start = 0, end = 0; start < rows.length; start = end) {
    for (let size = 0; end < rows.length && size < PAGE_LENGTH; end++) size += Number(rows[end].size);
    yield rows.slice(start, end);
  }
}

async function despiteDeletes<T>(attempt: () => Promise<T | undefined>): Promise<T> {
  for (let left = 20; left > 0; left--) {
    const result = await attempt();
    if (result !== undefined) return result;
  }
  throw new Error('The log keeps vanishing. Either it is deleted without pause, or `query` drops RETURNING rows.');
}
