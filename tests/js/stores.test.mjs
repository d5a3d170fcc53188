import assert from 'node:assert/strict';
import { test } from 'node:test';
import { UserError } from 'flyball';
import { indexedDbStore, memoryStore, sqlStore, storeSession } from 'flyball/stores';
import { checkStore } from 'flyball/testing';

test('memoryStore conforms, and the check cleans up after itself', async () => {
  const store = memoryStore();
  await store.append('mine', 0, 'kept');
  assert.ok((await checkStore(store)).length > 10);
  assert.deepEqual(await store.list(), ['mine']);
});

const FAULTS = {
  'racing appends wins': (store) => ({
    async append(id, index, entry) {
      if ((await store.read(id)).length !== index) return false;
      await store.append(id, index, entry);
      return true;
    },
  }),
  'any string is kept': (store) => ({ append: (id, index, entry) => store.append(id, index, entry.toWellFormed()) }),
  'several megabytes': (store) => ({ append: (id, index, entry) => store.append(id, index, entry.slice(0, 2e6)) }),
  'in order': (store) => ({ read: async (id) => (await store.read(id)).sort() }),
  'comes in pages': (store) => ({ list: (options) => store.list({ ...options, after: undefined }) }),
  'removes one whole log': () => ({ delete: async () => {} }),
};

for (const [rule, breakStore] of Object.entries(FAULTS)) {
  test(`checkStore names the broken rule: ${rule}`, async () => {
    const store = memoryStore();
    await assert.rejects(checkStore({ ...store, ...breakStore(store) }), new RegExp(rule));
  });
}

test('sqlStore refuses bad options before any statement', () => {
  const query = () => assert.fail('a statement ran');
  assert.throws(() => sqlStore({ dialect: 'mysql', query }), /`dialect` must be "sqlite" or "postgres"/);
  assert.throws(() => sqlStore({ dialect: 'sqlite' }), /`query` must be a function/);
  assert.throws(() => sqlStore({ dialect: 'sqlite', query, table: 'a"; --' }), /`table` must be/);
  assert.throws(() => sqlStore({ dialect: 'sqlite', query, schema: 'a' }), /`schema` is not supported/);
});

test('sqlStore explains a query that gives a result in place of its rows', async () => {
  await assert.rejects(sqlStore({ dialect: 'postgres', query: () => ({ rows: [] }) }).read('a'), /`\.rows` of a pg/);
});

test('indexedDbStore says so where there is no IndexedDB', async () => {
  await assert.rejects(indexedDbStore().read('a'), /has no IndexedDB/);
});

test('a list refuses a limit that is not a count', async () => {
  for (const limit of [-1, 2.5, Number.NaN, '3']) await assert.rejects(memoryStore().list({ limit }), UserError);
});

const said = (...contents) => contents.map((content) => ({ role: 'user', content }));

test('a session adds, limits, pops and clears, and outlives its object', async () => {
  const store = memoryStore();
  const session = storeSession(store, 'ada');
  assert.equal(await session.getSessionId(), 'ada');
  assert.equal(await session.popItem(), undefined);
  await session.addItems(said('a', 'b'));
  await session.addItems(said('c'));
  assert.deepEqual(await session.getItems(2), said('b', 'c'));
  assert.deepEqual(await session.getItems(0), []);
  assert.deepEqual(await session.getItems(9), said('a', 'b', 'c'));
  assert.deepEqual([await session.popItem(), await session.popItem()], said('c', 'b'));
  assert.deepEqual(await storeSession(store, 'ada').getItems(), said('a'));
  assert.deepEqual(await storeSession(store, 'bob').getItems(), []);
  await session.clearSession();
  assert.deepEqual(await store.list(), []);
});

test('calls on one session take effect in the order they were made', async () => {
  const session = storeSession(memoryStore(), 's');
  const contents = [...'abcdefgh'];
  for (const content of contents) session.addItems(said(content));
  assert.deepEqual(await session.getItems(), said(...contents));
});

test('concurrent writers each land whole, and concurrent pops never share an item', async () => {
  const store = memoryStore();
  const writers = Array.from({ length: 30 }, (_, n) => n);
  await Promise.all(writers.map((n) => storeSession(store, 's').addItems(said(`${n} asks`, `${n} hears`))));
  const contents = (await storeSession(store, 's').getItems()).map((item) => item.content);
  assert.equal(contents.length, 60);
  for (const n of writers) assert.equal(contents[contents.indexOf(`${n} asks`) + 1], `${n} hears`);

  const popped = await Promise.all(writers.map(() => storeSession(store, 's').popItem()));
  assert.deepEqual(popped.map((item) => item.content).sort(), contents.slice(30).sort());
});

test('a writer carries on after someone else cleared the session', async () => {
  const store = memoryStore();
  const session = storeSession(store, 's');
  await session.addItems(said('old'));
  await storeSession(store, 's').clearSession();
  await session.addItems(said('new'));
  assert.deepEqual(await session.getItems(), said('new'));
});

test('raw bytes in an item are refused, not mangled', async () => {
  const item = { role: 'user', content: [{ type: 'input_image', image: Buffer.from('png') }] };
  await assert.rejects(storeSession(memoryStore(), 's').addItems([item]), /raw bytes in "image"/);
});

test('a damaged or newer session entry gives a clear error and is not written after', async () => {
  for (const [entry, message] of [
    ['{"version":1,"batch":"1","add":[', /Entry 0 of session "s" is damaged/],
    ['{"version":1}', /damaged/],
    ['null', /damaged/],
    ['{"version":2}', /version 2.*Upgrade flyball/],
  ]) {
    const store = memoryStore();
    await store.append('session:s', 0, entry);
    await assert.rejects(storeSession(store, 's').getItems(), message);
    await assert.rejects(storeSession(store, 's').addItems(said('a')), message);
    assert.deepEqual(await store.read('session:s'), [entry]);
  }
});
