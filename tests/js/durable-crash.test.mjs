// Crashes a run before and after every journal write, model call and side effect, then resumes it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspectRun, memoryStore, storeSession } from 'flyball/stores';
import { audit, seededRandom } from './durable/audit.mjs';
import { clerkGoal, clerkGraph, clerkLoop, effectsOf } from './durable/clerk-flows.mjs';
import { DESK_EFFECTS, refundDesk, runApproving } from './durable/refund-desk.mjs';

const runId = 'crash';

/** What outlives a process: the store, and the outside world's ledger. */
class Site {
  store = memoryStore();
  ledger = [];
  paidTwice = [];

  constructor(seed) {
    this.random = seededRandom(seed);
  }

  /** Runs `program` in a process that dies at its boundary number `fatal`. Gives its result if it got that far. */
  async live(program, fatal) {
    const death = new AbortController();
    let passed = 0;
    const boundary = async () => {
      // Seeded delays vary the order of parallel work.
      for (let delay = this.random() * 60; delay > 1; delay--) await null;
      if (passed++ === fatal) death.abort();
      death.signal.throwIfAborted();
    };
    const guarded =
      (work) =>
      async (...args) => {
        await boundary();
        death.signal.throwIfAborted();
        const result = await work(...args);
        await boundary();
        return result;
      };
    const world = {
      think: guarded(async (id) => {
        if ((await this.store.read(`run:${runId}`)).join().includes(`"id":"${id}"`)) this.paidTwice.push(id);
      }),
      act: guarded((effect, key) => this.ledger.push({ effect, key })),
      hasActed: guarded((effect) => this.ledger.some((row) => row.effect === effect)),
    };
    const store = { ...this.store, append: guarded(this.store.append) };
    const result = await program(world, { store, runId, signal: death.signal }).catch((error) => {
      if (!death.signal.aborted) throw error;
    });
    return death.signal.aborted ? undefined : result;
  }
}

/** Lives once for each of `fatals`, then to the end. Gives false if a single crash was never reached. */
async function survive({ program, effects, reason, check }, seed, fatals) {
  const site = new Site(seed);
  const finished = [];
  for (const fatal of fatals) {
    if ((await site.live(program, fatal)) && fatals.length === 1) return false;
    const timeline = (await inspectRun(site.store, runId))?.timeline ?? [];
    finished.push(...timeline.filter((step) => step.kind === 'tool' && step.status === 'ok' && step.result));
  }
  const result = await site.live(program);

  try {
    audit(result.report, site.ledger, effects, reason);
    assert.deepEqual(site.paidTwice, [], 'a recorded reply was asked for again');
    const { timeline } = await inspectRun(site.store, runId);
    for (const step of finished) assert.equal(timeline.find(({ id }) => id === step.id).result, step.result);
    await check(result, site);
  } catch (cause) {
    throw new Error(`Seed ${seed}, crashes at ${fatals}: ${cause.message}`, { cause });
  }
  return true;
}

function checkDesk({ finalOutput, report }) {
  assert.equal(finalOutput, 'desk is done');
  const settled = report.effects.filter(({ tool }) => ['notify', 'credit', 'clerk'].includes(tool));
  assert.deepEqual(
    settled.map(({ status }) => status),
    ['ok', 'ok', 'ok'],
  );
}

const PROGRAMS = {
  'a graph': {
    program: (world, options) => runApproving(clerkGraph(world), options),
    effects: effectsOf('X', 'Y', 'Z'),
    check: ({ finalOutput }) => assert.deepEqual(finalOutput, { answers: ['X is done', 'Y is done', 'Z is done'] }),
  },
  'a loop': {
    program: (world, options) => runApproving(clerkLoop(world), options),
    effects: effectsOf('X', 'Y'),
    reason: 'max_iterations',
    check: ({ outputs, iterations }) => assert.deepEqual([outputs, iterations], [['X is done', 'Y is done'], 1]),
  },
  'a goal': {
    program: (world, options) => runApproving(clerkGoal(world), options),
    effects: effectsOf('X', 'J0', 'J1'),
    check: ({ finalOutput, continuations }) => assert.deepEqual([finalOutput, continuations], ['X is done', 1]),
  },
  'a plain run': {
    program: (world, options) => runApproving(refundDesk(world), options),
    effects: DESK_EFFECTS,
    check: checkDesk,
  },
  'a streamed run': {
    program: (world, options) => runApproving(refundDesk(world), { ...options, stream: true }),
    effects: DESK_EFFECTS,
    check: checkDesk,
  },
  'a run with a session': {
    program: (world, options) =>
      runApproving(refundDesk(world), { ...options, session: storeSession(options.store, 'chat') }),
    effects: DESK_EFFECTS,
    async check(result, { store }) {
      checkDesk(result);
      // An agent tool's call is saved while it is paused.
      const texts = (items) => items.map((item) => JSON.stringify(item).replace('in_progress', 'completed')).sort();
      assert.deepEqual(texts(await storeSession(store, 'chat').getItems()), texts(result.history));
    },
  },
};

for (const [name, subject] of Object.entries(PROGRAMS)) {
  test(`${name} survives a crash at every boundary`, async (t) => {
    let fatal = 0;
    while (await survive(subject, name, [fatal])) fatal++;
    assert.ok(fatal > 30, `only ${fatal} boundaries were found`);
    t.diagnostic(`${fatal} boundaries`);
  });

  test(`${name} survives crash after crash`, async () => {
    for (let seed = 1; seed <= 12; seed++) {
      const random = seededRandom(-seed);
      const fatals = Array.from({ length: 10 }, () => Math.floor(random() * 16));
      await survive(subject, seed, fatals);
    }
  });
}
