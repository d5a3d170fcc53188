import { DatabaseSync } from 'node:sqlite';
import { sqlStore } from 'flyball/stores';

async function connect(dialect, address) {
  if (dialect === 'sqlite') {
    // Default settings, with no busy timeout: the store has to cope with a locked database by itself.
    const database = new DatabaseSync(address);
    return { query: (sql, params) => database.prepare(sql).all(...params), close: () => database.close() };
  }
  const { default: pg } = await import('pg');
  const pool = new pg.Pool({ connectionString: address, max: 2 });
  return { query: async (sql, params) => (await pool.query(sql, params)).rows, close: () => pool.end() };
}

export async function openStore({ dialect, address, table }) {
  const { query, close } = await connect(dialect, address);
  return { store: sqlStore({ dialect, query, table }), close };
}
