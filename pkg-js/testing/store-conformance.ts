import type { Store } from '../stores/store.js';

/** `id` is a name that no other log starts with. */
type Rule = (store: Store, id: string) => Promise<void>;

const AWKWARD_TEXT = [
  '',
  ' padded\r\n',
  '\0nul\0',
  '\ud83d',
  'half \ude00\ud83d pair',
  '😀é中\uffff',
  '\ufeffmark',
  `'); DROP TABLE x; -- "$1" ? \\u0000`,
  '␛0041 ~0041 !0020',
  '007',
  'null',
];

const RULES: Record<string, Rule> = {
  async 'an unknown log is empty, and deleting it is no error'(store, id) {
    await store.delete(id);
    same(await store.read(id), []);
    same(await store.list({ prefix: id }), []);
  },

  async 'entries come back in order'(store, id) {
    const entries = Array.from({ length: 12 }, (_, index) => `entry ${index}`);
    await fill(store, id, entries);
    same(await store.read(id), entries);
  },

  async 'an append at any index but the length changes nothing'(store, id) {
    same(await store.append(id, 1, 'early'), false);
    same(await store.list({ prefix: id }), []);
    await fill(store, id, ['a', 'b']);
    for (const index of [0, 1, 3]) same(await store.append(id, index, 'b'), false);
    await fill(store, id, ['c'], 2);
    same(await store.read(id), ['a', 'b', 'c']);
  },

  async 'one of several racing appends wins'(store, id) {
    const winners: string[] = [];
    for (let index = 0; index < 4; index++) winners.push(await race(store, id, index, [...'abcdefgh']));
    same(await store.read(id), winners);
  },

  async 'changing what was read does not change the log'(store, id) {
    await fill(store, id, ['a']);
    (await store.read(id)).push('b');
    same(await store.read(id), ['a']);
  },

  async 'any string is kept exactly'(store, id) {
    await fill(store, id, AWKWARD_TEXT);
    same(await store.read(id), AWKWARD_TEXT);
  },

  async 'an entry of several megabytes is kept exactly'(store, id) {
    // The odd lengths put a surrogate pair across any even split.
    const entries = ['before', `x${'😀'.repeat(600_000)}`, `${'\0'.repeat(500_000)}${'中'.repeat(2_600_001)}`, 'after'];
    await fill(store, id, entries);
    same(await store.read(id), entries);
  },

  async 'racing large entries are never mixed or seen in part'(store, id) {
    const entries = [...'abc'].map((letter) => letter.repeat(600_000));
    const watch = async () => [await store.read(id), await store.read(id), await store.read(id)];
    const [winner, seen] = await Promise.all([race(store, id, 0, entries), watch()]);
    for (const log of seen) same(log, log.length > 0 ? [winner] : []);
    same(await store.read(id), [winner]);
  },

  async 'any two ids are different logs, listed in ascending order'(store, id) {
    const long = Array.from({ length: 3_000 }, (_, n) => ((n * n) % 9_973).toString(36)).join('');
    const ids = [...AWKWARD_TEXT, '\ud83e', '\uffff', '😀', 'a', 'A', 'a ', 'a/b', `${long}2`, `${long}1`].map(
      (end) => id + end,
    );
    for (const [n, each] of ids.entries()) await fill(store, each, [`log ${n}`]);
    for (const [n, each] of ids.entries()) same(await store.read(each), [`log ${n}`]);
    same(await store.list({ prefix: id }), ids.sort());
    same(await store.list({ prefix: id + long, after: `${id}${long}1` }), [`${id}${long}2`]);
  },

  async 'a prefix is plain text, not a pattern'(store, id) {
    for (const end of ['%1', '_1', '*1', '\\1', 'a1', 'A1']) await fill(store, id + end, ['x']);
    for (const start of '%_*\\aA') same(await store.list({ prefix: id + start }), [`${id}${start}1`]);
  },

  async 'a list names each log once, and comes in pages'(store, id) {
    const [a, b, c, d] = [...'abcd'].map((end) => `${id}/${end}`);
    for (const each of [c, a, d, b, `${id}.`, `${id}0`]) await fill(store, each, ['x', 'y']);
    const prefix = `${id}/`;
    same(await store.list({ prefix, limit: 3 }), [a, b, c]);
    same(await store.list({ prefix, limit: 3, after: c }), [d]);
    same(await store.list({ prefix, after: id }), [a, b, c, d]);
    same(await store.list({ prefix, after: `${id}1` }), []);
    same(await store.list({ prefix, limit: 0 }), []);
    same(await store.list({ after: a, limit: 1 }), [b]);
  },

  async 'a delete removes one whole log, which then starts again from 0'(store, id) {
    await fill(store, id, ['a', 'b']);
    await fill(store, `${id}2`, ['kept']);
    await store.delete(id);
    same(await store.append(id, 2, 'late'), false);
    same(await store.list({ prefix: id }), [`${id}2`]);
    await fill(store, id, ['new']);
    same([await store.read(id), await store.read(`${id}2`)], [['new'], ['kept']]);
  },

  async 'an append that races a delete leaves nothing behind'(store, id) {
    for (let round = 0; round < 12; round++) {
      await fill(store, id, ['first']);
      const late = round % 6 === 5 ? 'late'.repeat(150_000) : 'late';
      const racers = [() => store.append(id, 1, late), () => store.delete(id)];
      await Promise.all((round < 6 ? racers : racers.reverse()).map((start) => start()));
      same(await store.read(id), []);
    }
  },
};

/**
 * Tests a store against the rules that durable runs rely on. It needs no test framework, so it runs wherever the store
 * does. It touches only logs of its own, which it deletes.
 *
 * @returns The rules that were checked.
 * @throws An `AggregateError` that names every broken rule.
 * @example
 * test('my store conforms', () => checkStore(myStore()));
 */
export async function checkStore(store: Store): Promise<string[]> {
  const failures: Error[] = [];
  for (const [name, rule] of Object.entries(RULES)) {
    const written = new Set<string>();
    const watched: Store = {
      read: (id) => store.read(id),
      list: (options) => store.list(options),
      delete: (id) => store.delete(id),
      append(id, index, entry) {
        written.add(id);
        return store.append(id, index, entry);
      },
    };
    const fail = (cause: unknown) => failures.push(new Error(`${name}: ${String(cause)}`, { cause }));
    await rule(watched, `conformance:${crypto.getRandomValues(new Uint32Array(2)).join('-')}:`).catch(fail);
    await Promise.all([...written].map(async (id) => store.delete(id))).catch(fail);
  }
  if (failures.length === 0) return Object.keys(RULES);
  throw new AggregateError(failures, ['The store breaks these rules:', ...failures.map((f) => f.message)].join('\n- '));
}

async function fill(store: Store, id: string, entries: string[], start = 0): Promise<void> {
  for (const [offset, entry] of entries.entries()) {
    if ((await store.append(id, start + offset, entry)) !== true) {
      throw new Error(`the append at index ${start + offset} did not give true`);
    }
  }
}

/** Appends all the entries at one index at once, and gives the only winner. */
async function race(store: Store, id: string, index: number, entries: string[]): Promise<string> {
  const won = await Promise.all(entries.map((entry) => store.append(id, index, entry)));
  const winners = entries.filter((_, n) => won[n]);
  if (winners.length !== 1) throw new Error(`${winners.length} appends at index ${index} gave true`);
  return winners[0];
}

function same(actual: unknown, expected: unknown): void {
  const [got, wanted] = [actual, expected].map((value) => String(JSON.stringify(value)));
  if (got === wanted) return;
  let at = 0;
  while (got[at] === wanted[at]) at++;
  const near = (text: string) => (at > 60 ? '…' : '') + text.slice(Math.max(0, at - 60), at + 60);
  throw new Error(`expected ${near(wanted)} but got ${near(got)}`);
}
