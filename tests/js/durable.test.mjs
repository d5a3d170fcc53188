import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  LimitExceededError,
  LoopDetectedError,
  MaxTurnsExceededError,
  MemorySession,
  NOT_RUN,
  RunConflictError,
  RunState,
  run,
  StoreError,
  UserError,
} from 'flyball';
import { goal, graph } from 'flyball/flows';
import { deleteRun, inspectRun, listRuns, memoryStore, saveKeyOf, storeSession } from 'flyball/stores';
import { audit } from './durable/audit.mjs';
import {
  call,
  DESK_EFFECTS,
  DESK_INPUT,
  effectTool,
  localWorld,
  plannedAgent,
  refundDesk,
  runApproving,
} from './durable/refund-desk.mjs';
import { failureOf } from './support/failures.mjs';

const durable = (runId = 'r') => ({ store: memoryStore(), runId });
const journalOf = ({ store, runId }) => store.read(`run:${runId}`);
const refunds = (count) => Array.from({ length: count }, (_, order) => [call('refund', String(order))]);
const refunder = (world, count = 1) => plannedAgent('desk', refunds(count), world);

function wirer(world) {
  return plannedAgent('desk', [[call('wire', 'A')]], world, [effectTool('wire', world, { needsApproval: true })]);
}

/** A world whose first effect never ends, as if its process had died. `acted` resolves when that effect has happened. */
function stalledWorld(t, options) {
  const leaving = new AbortController();
  t.after(() => leaving.abort());
  let world;
  let release;
  const acted = new Promise((resolve) => {
    world = localWorld(() => {
      if (world.ledger.length > 1) return;
      resolve();
      return new Promise((end) => {
        release = end;
      });
    });
  });
  const start = (agent) => failureOf(run(agent, 'Go.', { ...options, signal: leaving.signal }));
  return { world, acted, start, release: () => release() };
}

for (const stream of [false, true]) {
  test(`a finished ${stream ? 'streamed' : 'plain'} run gives its stored result, and does and writes nothing`, async () => {
    const [world, options] = [localWorld(), { ...durable(), stream }];
    const first = await runApproving(refundDesk(world), options);
    const before = [await journalOf(options), world.thoughts.length, world.ledger.length];
    const again = await runApproving(refundDesk(world), options);
    assert.deepEqual([again.finalOutput, again.history], ['desk is done', first.history]);
    assert.deepEqual({ ...again.report, elapsedMs: 0 }, { ...first.report, elapsedMs: 0 });
    assert.deepEqual([await journalOf(options), world.thoughts.length, world.ledger.length], before);
  });
}

test("the same runId with other input is refused, and shows nothing of the first caller's run", async () => {
  const [world, options] = [localWorld(), durable()];
  await run(refunder(world), 'The secret order.', options);
  const before = await journalOf(options);
  const error = await failureOf(run(refunder(world), 'Another order.', options));
  assert.ok(error instanceof UserError);
  assert.match(error.message, /different input/);
  assert.doesNotMatch(`${error.state} ${JSON.stringify(error.report)}`, /secret|refund/);
  assert.deepEqual(await journalOf(options), before);
});

test('the same runId with another agent is refused', async () => {
  const [world, options] = [localWorld(), durable()];
  await run(refunder(world), 'Go.', options);
  await assert.rejects(run(plannedAgent('other', [], world), 'Go.', options), /"desk"/);
});

test('a store that fails at any write stops the run before its next effect, and the state loses nothing', async () => {
  for (let failing = 0; ; failing++) {
    const [world, options] = [localWorld(), durable()];
    const cause = new Error('disk full');
    let actedBefore;
    const append = async (id, index, entry) => {
      if (index < failing) return options.store.append(id, index, entry);
      actedBefore ??= [world.ledger.length, world.thoughts.length];
      throw cause;
    };
    const stopped = await run(refunder(world, 2), 'Go.', { ...options, store: { ...options.store, append } }).catch(
      (e) => e,
    );
    if (!actedBefore) return assert.ok(failing > 6);
    assert.ok(stopped instanceof StoreError, `write ${failing}: ${stopped}`);
    assert.deepEqual([stopped.cause, stopped.report.reason], [cause, 'error']);
    assert.deepEqual([world.ledger.length, world.thoughts.length], actedBefore);

    const state = await RunState.fromString(refunder(world, 2), stopped.state.toString());
    const { report } = await run(refunder(world, 2), state, options);
    assert.equal(audit(report, world.ledger, ['refund 0', 'refund 1']), 0, `write ${failing}`);
    assert.equal(world.thoughts.length, 3, `write ${failing}`);
  }
});

test('an abort ends a run whose store hangs', async () => {
  const leaving = new AbortController();
  const { store, runId } = durable();
  const append = (id, index, entry) =>
    index < 2 ? store.append(id, index, entry) : new Promise(() => leaving.abort());
  const world = localWorld();
  const options = { store: { ...store, append }, runId, signal: leaving.signal };
  await assert.rejects(run(refunder(world), 'Go.', options), { name: 'AbortError' });
  assert.deepEqual(world.ledger, []);
});

test('a newer caller fences an older one, and the model is told of the call in flight', async (t) => {
  const options = durable();
  const { world, acted, start, release } = stalledWorld(t, options);
  const older = start(refunder(world, 2));
  await acted;
  assert.equal((await inspectRun(options.store, 'r')).report.reason, 'running');
  const { report, history } = await run(refunder(world, 2), 'Go.', options);
  const journal = await journalOf(options);
  release();

  assert.ok((await older) instanceof RunConflictError);
  assert.deepEqual(await journalOf(options), journal);
  assert.equal(audit(report, world.ledger, ['refund 0', 'refund 1']), 1);
  assert.match(JSON.stringify(history), /was interrupted and may have acted/);
});

for (const [how, settings, executions, status] of [
  ['is run again under its key if it is idempotent', { idempotent: true }, 2, 'ok'],
  ['gets the result that reconcile finds', { reconcile: () => 'found' }, 1, 'ok'],
  ['stays unknown if reconcile cannot tell', { reconcile: () => undefined }, 1, 'unknown'],
  ['stays unknown if reconcile throws', { reconcile: () => Promise.reject(new Error('down')) }, 1, 'unknown'],
]) {
  test(`a call in flight at a crash ${how}`, async (t) => {
    const options = durable();
    const { world, acted, start } = stalledWorld(t, options);
    const agent = plannedAgent('desk', refunds(1), world, [effectTool('refund', world, settings)]);
    start(agent);
    await acted;
    const [effect] = (await run(agent, 'Go.', options)).report.effects;
    assert.equal(effect.status, status);
    assert.deepEqual(world.ledger, Array(executions).fill({ effect: 'refund 0', key: effect.idempotencyKey }));
  });
}

for (const closesKey of [false, true]) {
  const outcome = closesKey ? 'acts once if reconcile closes its key' : 'acts twice after a bare NOT_RUN';
  test(`a call that a fenced caller still has on its way ${outcome}`, async () => {
    const [world, options] = [localWorld(), durable()];
    let [newer, isClosed] = [undefined, false];
    async function execute() {
      if (newer) return world.act('refund 0');
      newer = run(agent, 'Go.', options);
      await newer;
      if (!isClosed) world.act('refund 0');
    }
    function reconcile() {
      isClosed = closesKey;
      return NOT_RUN;
    }
    const agent = plannedAgent('desk', refunds(1), world, [effectTool('refund', world, { execute, reconcile })]);
    await assert.rejects(run(agent, 'Go.', options), RunConflictError);
    assert.equal(world.ledger.length, closesKey ? 1 : 2);
  });
}

test('an approval that is delivered many times, together or later, acts once', async () => {
  const [world, options] = [localWorld(), durable()];
  const agent = wirer(world);
  const saved = (await run(agent, DESK_INPUT, options)).state.toString();
  async function deliver(verdict) {
    const state = await RunState.fromString(agent, saved);
    state[verdict](state.getInterruptions()[0]);
    return run(agent, state, options).catch((error) => assert.ok(error instanceof RunConflictError, error));
  }
  await Promise.all([deliver('approve'), deliver('approve'), deliver('approve')]);
  for (const verdict of ['approve', 'reject']) await deliver(verdict);
  assert.equal((await runApproving(agent, options)).finalOutput, 'desk is done');
  assert.equal(world.ledger.length, 1);
});

test('added input that is delivered twice is heard once, and can be said again later', async () => {
  const [world, options] = [localWorld(), durable()];
  const agent = refunder(world, 0);
  async function add(saved, text) {
    const state = await RunState.fromString(agent, saved);
    state.addInput(text);
    return run(agent, state, options);
  }
  const said = ({ history }) => history.filter(({ role }) => role === 'user').map(({ content }) => content);
  const saved = (await run(agent, 'Go.', options)).state.toString();
  await add(saved, 'More.');
  const doubled = await add(saved, 'More.');
  assert.deepEqual([said(doubled), world.thoughts.length], [['Go.', 'More.'], 2]);
  await add(doubled.state.toString(), 'More.');
  assert.deepEqual(said(await add(saved, 'Other.')), ['Go.', 'More.', 'More.', 'Other.']);
});

test('a rejection stands against a later approval from an old copy of the state', async () => {
  const [world, options] = [localWorld(), durable()];
  const agent = wirer(world);
  const saved = (await run(agent, 'Go.', options)).state.toString();
  for (const verdict of ['reject', 'approve']) {
    const state = await RunState.fromString(agent, saved);
    state[verdict](state.getInterruptions()[0]);
    await run(agent, state, options);
  }
  assert.deepEqual(world.ledger, []);
});

test("a durable run's state does not go on without its journal", async () => {
  const [world, options] = [localWorld(), durable()];
  const agent = wirer(world);
  const state = await RunState.fromString(agent, (await run(agent, 'Go.', options)).state.toString());
  state.approve(state.getInterruptions()[0]);
  await assert.rejects(run(agent, state), /Pass the same `store` and `runId`/);
  await assert.rejects(run(agent, state, durable()), /has no journal of run "r"/);
  await assert.rejects(run(agent, state, { ...options, runId: 'other' }), /belongs to run "r"/);
  assert.deepEqual(world.ledger, []);
  assert.equal((await run(agent, state, options)).finalOutput, 'desk is done');
});

test('limits and what was spent survive, until a caller raises them', async () => {
  for (const [bounds, raised, type] of [
    [{ maxTurns: 2 }, { maxTurns: 9 }, MaxTurnsExceededError],
    [{ limits: { toolCalls: 2 } }, { limits: { toolCalls: 9 } }, LimitExceededError],
  ]) {
    const [world, options] = [localWorld(), durable()];
    await assert.rejects(run(refunder(world, 4), 'Go.', { ...options, ...bounds }), type);
    await assert.rejects(run(refunder(world, 4), 'Go.', options), type);
    assert.equal(world.ledger.length, 2);
    const { report } = await run(refunder(world, 4), 'Go.', { ...options, ...raised });
    assert.deepEqual([report.turns, report.usage.totalTokens, world.ledger.length], [5, 75, 4]);
  }
});

test('repeats are counted across resumptions', async () => {
  const [world, options] = [localWorld(), { ...durable(), loopDetection: 'stop' }];
  const agent = plannedAgent('desk', Array(9).fill([call('refund', 'A')]), world);
  const errors = [];
  for (let maxTurns = 1; !(errors.at(-1) instanceof LoopDetectedError); maxTurns++) {
    errors.push(await failureOf(run(agent, 'Go.', { ...options, maxTurns })));
  }
  assert.equal(world.ledger.length, 5);
});

/** As the manual has it: one row for each key, which a write with at least as many items replaces. */
function keyedSession() {
  const rows = new Map();
  return Object.assign(new MemorySession(), {
    getItems: async (limit = Infinity) => [...rows.values()].flat().slice(-limit),
    async addItems(items) {
      const key = saveKeyOf(items) ?? Symbol();
      if (items.length >= (rows.get(key)?.length ?? 0)) rows.set(key, items);
    },
  });
}

const SESSIONS = {
  storeSession: (store) => storeSession(store, 'chat'),
  MemorySession: () => new MemorySession(),
  'session that uses saveKeyOf': keyedSession,
};

for (const [rival, bounds] of [
  ['the same items', {}],
  [
    'fewer items',
    { maxTurns: 1, errorHandlers: { maxTurns: () => ({ finalOutput: 'cut', includeInHistory: false }) } },
  ],
]) {
  for (const [kind, isLate] of Object.keys(SESSIONS).flatMap((kind) => [true, false].map((late) => [kind, late]))) {
    test(`a ${kind} holds a run once when a rival writes ${rival} ${isLate ? 'late' : 'unseen'}`, async () => {
      const [world, options] = [localWorld(), durable()];
      const session = SESSIONS[kind](options.store);
      const other = { role: 'user', content: 'From elsewhere.' };
      let newer;
      async function addItems(items) {
        if (!isLate) await session.addItems(items);
        await session.addItems([other]);
        newer = await run(refunder(world), 'Go.', { ...options, session, maxTurns: 9 });
        if (isLate) await session.addItems(items);
      }
      await run(refunder(world), 'Go.', {
        ...options,
        ...bounds,
        session: Object.create(session, { addItems: { value: addItems } }),
      }).catch((error) => assert.ok(error instanceof RunConflictError, error));
      const held = (await session.getItems()).filter(({ content }) => content !== other.content);
      assert.deepEqual(held, newer.history);
    });
  }
}

test('a session hears a deleted run that is made again', async () => {
  const [world, options] = [localWorld(), durable()];
  const session = storeSession(options.store, 'chat');
  for (const _twice of [1, 2]) {
    await run(refunder(world, 0), 'Go.', { ...options, session });
    await deleteRun(options.store, 'r');
    await sleep(10);
  }
  assert.equal((await session.getItems()).length, 4);
});

test('a store whose append gives no verdict is a failed store, not a conflict', async () => {
  const store = { ...memoryStore(), append: async () => {} };
  await assert.rejects(run(refunder(localWorld()), 'Go.', { store, runId: 'r' }), {
    name: 'StoreError',
    message: /store.append: `result` must be true or false/,
  });
});

test('runs are listed, inspected and deleted, apart from sessions', async () => {
  const [world, store] = [localWorld(), memoryStore()];
  for (const runId of ['b/2', 'a', 'b/1']) await run(wirer(world), 'Go.', { store, runId });
  await runApproving(refundDesk(world), { store, runId: 'c', session: storeSession(store, 'a') });
  assert.deepEqual(await listRuns(store), ['a', 'b/1', 'b/2', 'c']);
  assert.deepEqual(await listRuns(store, { prefix: 'b/', after: 'b/1' }), ['b/2']);
  assert.deepEqual(await listRuns(store, { limit: 1 }), ['a']);

  const waiting = await inspectRun(store, 'a');
  assert.deepEqual([waiting.report.reason, waiting.interruptions[0].tool], ['interrupted', 'wire']);
  const finished = await inspectRun(store, 'c');
  assert.equal(finished.finalOutput, 'desk is done');
  assert.equal(audit(finished.report, world.ledger, DESK_EFFECTS), 0);

  await deleteRun(store, 'a');
  assert.equal(await inspectRun(store, 'a'), undefined);
  assert.equal((await storeSession(store, 'a').getItems(1)).length, 1);
  await assert.rejects(deleteRun(store), /`runId` must be/);
});

test('a run that is deleted while it works stops at its next step', async () => {
  const options = durable();
  const world = localWorld(() => deleteRun(options.store, 'r'));
  await assert.rejects(run(refunder(world, 2), 'Go.', options), RunConflictError);
  assert.deepEqual([world.ledger.length, await listRuns(options.store)], [1, []]);
});

test('awkward text in the input and in results survives a resumption', async () => {
  const text = 'line\nbreak \r \u2028 \0 "quoted" \\ 😀';
  const [world, options] = [localWorld(), durable(text)];
  const agent = plannedAgent('desk', [[call('refund', text)]], world);
  const first = await run(agent, `${DESK_INPUT}${text}\ud83d`, options);
  assert.deepEqual((await run(agent, `${DESK_INPUT}${text}\ud83d`, options)).history, first.history);
  assert.equal(world.ledger.length, 1);
});

test('a journal grows in line with turns, at three appends a turn', async (t) => {
  async function journalAfter(turns) {
    const options = durable();
    let turn = 0;
    const agent = refunder(localWorld(), 0);
    const last = agent.model.getResponse;
    agent.model.getResponse = async (request) => {
      if (++turn > turns) return last({ input: [] });
      const output = [{ type: 'function_call', name: 'refund', callId: `c${turn}`, arguments: `{"order":"${turn}"}` }];
      return { output, usage: { inputTokens: request.input.length, outputTokens: 5 } };
    };
    await run(agent, 'Go.', { ...options, maxTurns: null });
    const entries = await journalOf(options);
    return { appends: entries.length, bytes: Buffer.byteLength(entries.join('')) };
  }
  const [none, short, long] = [await journalAfter(0), await journalAfter(100), await journalAfter(1000)];
  t.diagnostic(JSON.stringify({ 0: none, 100: short, 1000: long }));
  assert.ok(long.appends - none.appends <= 3000 && short.appends - none.appends <= 300);
  assert.ok(long.bytes < short.bytes * 10.5, 'bytes grew faster than turns');
});

test("a flow that completes on an agent's wrap-up says so, also when it is read back", async () => {
  const agent = refunder(localWorld(), 9);
  const [plan, answer] = [agent, refunder(localWorld(), 0)].map(({ model }) => model.getResponse);
  agent.model.getResponse = (request) => (request.modelSettings.toolChoice === 'none' ? answer : plan)(request);
  const flow = graph({ start: 'ask', nodes: { ask: async (_state, step) => void (await step.run(agent, 'Go.')) } });
  for (const start of [(more) => flow.run({}, more), (more) => goal(agent, 'Go.', { ...more, judge: () => true })]) {
    const options = { ...durable(), maxTurns: 2, wrapUp: true };
    for (const { report } of [await start(options), await start(options), await inspectRun(options.store, 'r')]) {
      assert.deepEqual([report.reason, report.nested[0].reason], ['completed', 'max_turns']);
      assert.equal(report.diagnosis, 'The run finished, but "desk" under it did not (max_turns).');
    }
  }
});
