import assert from 'node:assert/strict';
import { DatabaseSync } from 'node:sqlite';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from 'flyball';
import { sqlStore, storeSession } from 'flyball/stores';
import { checkStore } from 'flyball/testing';
import pg from 'pg';
import { startPostgres } from './support/postgres.mjs';

const postgres = await startPostgres();
after(() => postgres.stop());

function sqliteQuery() {
  const database = new DatabaseSync(':memory:');
  return (sql, params = []) => database.prepare(sql).all(...params);
}

for (const [dialect, query] of [
  ['sqlite', sqliteQuery()],
  ['postgres', postgres.query],
]) {
  test(`${dialect}: the store conforms, binds every value, and leaves no row after its deletes`, async () => {
    const statements = new Set();
    const watched = (sql, params) => {
      statements.add(sql);
      return query(sql, params);
    };
    await checkStore(sqlStore({ dialect, query: watched, table: 'order' }));
    assert.ok(statements.size <= 10, `the text of a statement depends on its values:\n${[...statements].join('\n')}`);
    assert.deepEqual(await query('SELECT seq FROM "order"'), []);
  });

  test(`${dialect}: two tables are two stores`, async () => {
    await sqlStore({ dialect, query, table: 'One' }).append('a', 0, 'x');
    assert.deepEqual(await sqlStore({ dialect, query, table: 'two' }).list(), []);
    assert.deepEqual(await sqlStore({ dialect, query, table: 'One' }).list(), ['a']);
  });

  test(`${dialect}: the longest id works, and a longer one is refused`, async () => {
    const store = sqlStore({ dialect, query, table: 'long_ids' });
    const id = String.fromCharCode(...crypto.getRandomValues(new Uint16Array(16_384)));
    assert.equal(await store.append(id, 0, 'x'), true);
    assert.deepEqual(await store.list(), [id]);
    assert.deepEqual(await store.list({ after: id }), []);
    await assert.rejects(store.append(`${id}x`, 0, 'x'), UserError);
  });

  test(`${dialect}: a store that could not create its table tries again`, async () => {
    let isDown = true;
    const flaky = (sql, params) => (isDown ? Promise.reject(new Error('down')) : query(sql, params));
    const store = sqlStore({ dialect, query: flaky, table: 'late' });
    await assert.rejects(store.read('a'), /down/);
    isDown = false;
    assert.equal(await store.append('a', 0, 'x'), true);
  });

  test(`${dialect}: eight writers share a session and lose nothing`, async () => {
    const open = () => storeSession(sqlStore({ dialect, query, table: 'sessions' }), 'shared');
    const contents = Array.from({ length: 8 }, (_, n) => `message ${n}`);
    await Promise.all(contents.map((content) => open().addItems([{ role: 'user', content }])));
    const popped = await Promise.all(contents.map(() => open().popItem()));
    assert.deepEqual(popped.map((item) => item.content).sort(), contents);
  });
}

const LARGE = 'abcdefg'.repeat(100_000);

/** A SQLite store that calls `interfere` before each of its statements, and a plain one on the same database. */
async function sqliteWith(interfere) {
  const query = sqliteQuery();
  const other = sqlStore({ dialect: 'sqlite', query });
  let statement;
  const store = sqlStore({
    dialect: 'sqlite',
    async query(sql, params) {
      if (statement !== undefined) await interfere(statement++, other);
      return query(sql, params);
    },
  });
  await store.list();
  statement = 0;
  return { store, other, query };
}

for (const at of [0, 1, 2]) {
  test(`sqlite: a large entry is absent after a crash before its statement ${at}`, async () => {
    const { store, other, query } = await sqliteWith((statement) => assert.notEqual(statement, at, 'crash'));
    await assert.rejects(store.append('a', 0, LARGE), /crash/);
    assert.deepEqual([await other.read('a'), await other.list()], [[], []]);
    assert.equal(await other.append('a', 0, LARGE.toUpperCase()), true);
    assert.ok((await other.read('a')).join('|') === LARGE.toUpperCase());
    await other.delete('a');
    assert.deepEqual(query('SELECT seq FROM flyball_journal'), []);
  });

  test(`sqlite: a large entry is whole after a delete before its statement ${at}`, async () => {
    const { store, other } = await sqliteWith((statement, other) => statement === at && other.delete('a'));
    assert.equal(await store.append('a', 0, LARGE), true);
    assert.ok((await other.read('a')).join('|') === LARGE);
  });
}

test('sqlite: a read in pages never joins a deleted log to its successor', async () => {
  const fill = async (store, letter) => {
    for (const index of [0, 1, 2]) await store.append('a', index, letter.repeat(3_000_000));
  };
  const { store, other } = await sqliteWith(async (statement, other) => {
    if (statement !== 2) return;
    await other.delete('a');
    await fill(other, 'y');
  });
  await fill(other, 'x');
  assert.ok((await store.read('a')).join('') === 'y'.repeat(9_000_000));
});

for (const first of ['append', 'delete']) {
  test(`postgres: nothing survives when an uncommitted ${first} overlaps the other`, async (t) => {
    const client = new pg.Client(postgres.url);
    await client.connect();
    t.after(() => client.end());
    const slow = sqlStore({
      dialect: 'postgres',
      query: async (sql, params) => (await client.query(sql, params)).rows,
    });
    const store = sqlStore({ dialect: 'postgres', query: postgres.query });
    await store.append(first, 0, 'old');

    await client.query('BEGIN');
    await (first === 'append' ? slow.append(first, 1, 'stray') : slow.delete(first));
    const second = first === 'append' ? store.delete(first) : store.append(first, 1, 'stray');
    while ((await postgres.query('SELECT FROM pg_locks WHERE NOT granted')).length === 0) await sleep(5);
    await client.query('COMMIT');
    await second;

    assert.deepEqual(await postgres.query('SELECT body FROM flyball_journal'), []);
  });
}

test('postgres: a role that may not create tables can use ones that exist', async (t) => {
  await sqlStore({ dialect: 'postgres', query: postgres.query, table: 'granted' }).list();
  await postgres.query('CREATE ROLE app; GRANT SELECT, INSERT, UPDATE, DELETE ON granted, granted_logs TO app');
  const client = new pg.Client({ connectionString: postgres.url, options: '-c role=app' });
  await client.connect();
  t.after(() => client.end());
  const query = async (sql, params) => (await client.query(sql, params)).rows;
  const store = sqlStore({ dialect: 'postgres', query, table: 'granted' });
  assert.deepEqual([await store.append('a', 0, 'x'), await store.read('a')], [true, ['x']]);
  await assert.rejects(sqlStore({ dialect: 'postgres', query, table: 'other' }).list(), /permission denied/);
});
