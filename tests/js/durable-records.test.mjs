// A state holds every record once, whatever their size and whenever it is read.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { RunConflictError, RunState, run } from 'flyball';
import { graph } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { audit, seededRandom } from './durable/audit.mjs';
import { call, DESK_INPUT, effectTool, localWorld, plannedAgent, runApproving } from './durable/refund-desk.mjs';

const SEEDS = Number(process.env.FLYBALL_SEEDS ?? 12);
const EFFECTS = ['refund A', 'refund B', 'refund C', 'wire C', 'wire D', 'refund E'];
const LETTERS = ['a', 'é', '語', '🧾', '\ufeff', '\u2028', '"\n,'];

const recordsOf = (state) => JSON.parse(`${state}`).records;
const storedIn = async (store) =>
  (await store.read('run:r')).flatMap((entry) => JSON.parse(`[${entry.slice(entry.indexOf('['))}]`));

/** Its results are shorter and longer than the 4 kB of records that the wasm keeps. */
function wordyDesk(world, random, onCall = () => {}) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const results = new Map(EFFECTS.map((it) => [it, pick(LETTERS).repeat(1 + random() * pick([9, 1400, 4200, 9000]))]));
  const wordy = (name, options) =>
    effectTool(name, world, {
      ...options,
      async execute({ order }, _context, { idempotencyKey }) {
        onCall();
        await world.act(`${name} ${order}`, idempotencyKey);
        return results.get(`${name} ${order}`);
      },
    });
  const tools = [wordy('refund'), wordy('wire', { needsApproval: true })];
  const clerk = plannedAgent('clerk', [[call('refund', 'C')], [call('wire', 'C')]], world, tools);
  const closer = plannedAgent('closer', [[call('refund', 'E')]], world, tools);
  const plan = [
    [call('refund', 'A'), call('refund', 'B')],
    [call('wire', 'D'), ['clerk', { input: 'Règle la commande.' }]],
    [['transfer_to_closer', {}]],
  ];
  const desk = plannedAgent('desk', plan, world, [...tools, clerk.asTool({})]);
  desk.handoffs.push(closer);
  return { desk, results, toolExecution: { maxFunctionToolConcurrency: pick([1, 2, undefined]) } };
}

test('a state that is read inside a tool or a stream is a start of the journal', async () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const [world, random, store, seen] = [localWorld(), seededRandom(seed), memoryStore(), []];
    let state;
    const look = () => state && random() < 0.5 && seen.push(`${state}`);
    const { desk, results, toolExecution } = wordyDesk(world, random, look);
    let result;
    do {
      const stream = seed % 2 === 0;
      result = await run(desk, state ?? DESK_INPUT, { store, runId: 'r', toolExecution, stream });
      state = result.state;
      if (stream) for await (const _event of result) look();
      assert.deepEqual(recordsOf(state), await storedIn(store));
      for (const item of result.interruptions) state.approve(item);
    } while (result.interruptions.length);

    const stored = await storedIn(store);
    const outputs = stored.filter(([type]) => type === 'end').map(([, , , { output }]) => output.text);
    for (const text of results.values()) assert.ok(outputs.includes(text), `seed ${seed}`);
    for (const text of seen) {
      assert.deepEqual(recordsOf(text), stored.slice(0, recordsOf(text).length));
      const late = await run(desk, await RunState.fromString(desk, text), { store, runId: 'r' });
      assert.deepEqual([late.finalOutput, recordsOf(late.state)], ['closer is done', stored]);
    }
    assert.equal(audit(result.report, world.ledger, EFFECTS), 0);
  }
});

test('callers that race and rewind repeat no effect, and end with the records of the journal', async () => {
  let lostRaces = 0;
  for (let seed = 0; seed < SEEDS; seed++) {
    const [random, store] = [seededRandom(seed), memoryStore()];
    async function dawdle(most = 6) {
      for (let turns = random() * most; turns > 1; turns--) await nextTurn();
    }
    async function append(...args) {
      await dawdle();
      const isIn = await store.append(...args);
      if (!isIn) lostRaces++;
      return isIn;
    }
    const world = localWorld(() => dawdle());
    const { desk, toolExecution } = wordyDesk(world, random);
    const flow = graph({ start: 'a', nodes: { a: (_state, step) => step.run(desk, 'Go.').then(() => {}) } });
    const subject = seed % 3 ? desk : (input, options) => flow.run(input === DESK_INPUT ? {} : input, options);
    const options = { store: { ...store, append }, runId: 'r', toolExecution };
    const fenced = (error) => assert.ok(error instanceof RunConflictError, error);
    const caller = () => dawdle(60).then(() => runApproving(subject, options).catch(fenced));
    const ended = await Promise.all([caller(), caller(), caller(), caller()]);
    const last = await runApproving(subject, options);
    const stored = await storedIn(store);
    for (const result of [...ended.filter(Boolean), last]) assert.deepEqual(recordsOf(result.state), stored);
    audit(last.report, world.ledger, EFFECTS);
  }
  assert.ok(lostRaces > 0);
});
