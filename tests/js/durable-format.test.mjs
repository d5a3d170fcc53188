// Saved runs from every format version must open whole and go on. What cannot be opened is refused untouched.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { inspectState, NOT_RUN, RunState, run } from 'flyball';
import { flowState } from 'flyball/flows';
import { inspectRun, memoryStore, storeSession } from 'flyball/stores';
import { essenceOf, SAMPLES, starterOf } from '../fixtures/format/samples.mjs';
import {
  call,
  DESK_INPUT,
  effectTool,
  localWorld,
  plannedAgent,
  refundDesk,
  runApproving,
} from './durable/refund-desk.mjs';
import { agentOn, spyTool } from './support/agents.mjs';
import { call as callOf, say, scriptedChat } from './support/chat.mjs';
import { refusal } from './support/failures.mjs';

const FIXTURES = new URL('../fixtures/format/', import.meta.url);
const textOf = (path) => readFileSync(new URL(path, FIXTURES), 'utf8');
const linesOf = (path) => textOf(path).trimEnd().split('\n');

async function storeWith(id, entries) {
  const store = memoryStore();
  for (const [index, entry] of entries.entries()) await store.append(id, index, entry);
  return store;
}

for (const version of readdirSync(FIXTURES).filter((name) => /^v\d+$/.test(name))) {
  for (const [runId, sample] of Object.entries(SAMPLES)) {
    const path = `${version}/${runId}`;
    const expected = JSON.parse(textOf(`${path}.expected.json`));
    const restore = () => storeWith(`run:${runId}`, linesOf(`${path}.journal`));

    test(`${path} opens whole, as a journal and as a state`, async () => {
      assert.deepEqual(essenceOf(await inspectRun(await restore(), runId)), expected);
      assert.deepEqual(essenceOf(await inspectState(textOf(`${path}.state.json`))), expected);
    });

    test(`${path} goes on with only the effects that remain`, async () => {
      for (const fromState of [false, true]) {
        const world = localWorld();
        const text = textOf(`${path}.state.json`);
        const state = await (sample.flow ? flowState(text) : RunState.fromString(sample.agent(world), text));
        const start = starterOf(sample, world);
        const resume = (input, options) => start(fromState && input === DESK_INPUT ? state : input, options);
        const { finalOutput } = await runApproving(resume, { store: await restore(), runId });
        assert.match(JSON.stringify(finalOutput), /is done/);
        assert.deepEqual(
          world.ledger.map(({ effect }) => effect),
          sample.remaining,
        );
      }
    });
  }

  test(`${version} has a session that opens whole`, async () => {
    const store = await storeWith('session:chat', linesOf(`${version}/nested-approval.session`));
    // The paused call at the end has a result only in the history.
    const history = JSON.parse(textOf(`${version}/nested-approval.expected.json`)).history.slice(0, -1);
    assert.deepEqual((await storeSession(store, 'chat').getItems()).slice(0, history.length), history);
  });
}

test('v1 has a call in doubt whose repeat is found under another spelling, and keeps its key', async () => {
  const properties = { order: { type: 'number' }, note: { type: 'string' } };
  const options = { parameters: { type: 'object', properties, required: ['order'] }, strict: true };
  const keysOf = async (more) => {
    const refund = spyTool('refund', undefined, { ...options, ...more });
    const agent = agentOn(scriptedChat([callOf('refund', { order: 7, note: null }), say('Done')]), [refund]);
    await run(agent, await RunState.fromString(agent, textOf('v1/doubted-schema.state.json')));
    return refund.seen.map(({ details }) => details.idempotencyKey);
  };
  assert.deepEqual(await keysOf(), []);
  const verdicts = [undefined, NOT_RUN];
  assert.deepEqual(await keysOf({ reconcile: () => verdicts.shift() }), ['2e51e47d16b5149359604e971c10fa74']);
});

test('the current version has fixtures and documentation for every type of record', async () => {
  const { version } = (await run(plannedAgent('desk', [], localWorld()), 'Go.')).state.toJSON();
  const recordsOf = (name) => JSON.parse(textOf(`v${version}/${name}.state.json`)).records;
  const saved = new Set(Object.keys(SAMPLES).flatMap((name) => recordsOf(name).map(([type]) => type)));
  const typesIn = (path, pattern) => [...textOf(`../../../${path}`).matchAll(pattern)].map((match) => match[1]).sort();
  const defined = typesIn('src/history/record.rs', /^ {4}"(\w+)" => /gm);
  assert.deepEqual([...saved].sort(), defined);
  assert.deepEqual(typesIn('docs/format.md', /^\| `"(\w+)"` /gm), defined);
});

const runId = 'nested-approval';
const JOURNAL = linesOf(`v1/${runId}.journal`);
const STATE = textOf(`v1/${runId}.state.json`);

async function assertJournalRefused(entries, message) {
  const [world, store] = [localWorld(), await storeWith(`run:${runId}`, entries)];
  await assert.rejects(run(refundDesk(world), DESK_INPUT, { store, runId }), refusal(message));
  await assert.rejects(inspectRun(store, runId), refusal(message));
  assert.deepEqual([await store.read(`run:${runId}`), world.ledger, world.thoughts], [entries, [], []]);
}

test('a journal that a newer version wrote to is refused', async () => {
  for (const at of [0, JOURNAL.length - 1]) {
    const entries = JOURNAL.with(at, JOURNAL[at].replace('flyball/1', 'flyball/99'));
    await assertJournalRefused(entries, /format version 99.*Upgrade flyball/);
  }
});

test('a journal with an entry changed, cut, emptied, lost, doubled or moved is refused, and the entry named', async () => {
  for (const [at, entry] of JOURNAL.entries()) {
    const named = new RegExp(`damaged: entry ${at} `);
    for (const damaged of [entry.replace(/\d,/, '77,'), entry.slice(0, -9), '', 'null']) {
      await assertJournalRefused(JOURNAL.with(at, damaged), named);
    }
    await assertJournalRefused(JOURNAL.toSpliced(at, 0, JOURNAL.at(at - 1)), named);
    if (at < JOURNAL.length - 1) await assertJournalRefused(JOURNAL.toSpliced(at, 1), named);
  }
});

test("one run's journal is refused under another run's id", async () => {
  const store = await storeWith('run:other', JOURNAL);
  await assert.rejects(
    run(refundDesk(localWorld()), DESK_INPUT, { store, runId: 'other' }),
    refusal(/"nested-approval"/),
  );
  assert.deepEqual(await store.read('run:other'), JOURNAL);
});

test('a state that is newer, cut short or holds an unknown record is refused', async () => {
  const open = (text) => RunState.fromString(refundDesk(localWorld()), text);
  await assert.rejects(open(STATE.replace('"version":1', '"version":99')), refusal(/version 99.*Upgrade flyball/));
  await assert.rejects(open(STATE.slice(0, -40)), refusal(/not complete JSON/));
  await assert.rejects(open(STATE.replace('["begin"', '["launch"')), refusal(/damaged: record \d+ /));
});

test('no damage to one record of a state does worse than a UserError', async () => {
  for (const name of ['unknown-outcome', 'blocked-answer']) {
    const saved = JSON.parse(textOf(`v1/${name}.state.json`));
    for (const [at, record] of saved.records.entries()) {
      const inflated = JSON.parse(JSON.stringify(record).replace(/(?<=[:,])\d+(?=[,}\]])(?!.*"call")/g, '4000000000'));
      const misdirected = JSON.parse(JSON.stringify(record).replace(/"(call|key|run)":\d+/g, '"$1":999'));
      for (const replacement of [[], [record, record], [record.with(3, null)], [inflated], [misdirected]]) {
        const text = JSON.stringify({ ...saved, records: saved.records.toSpliced(at, 1, ...replacement) });
        await inspectState(text).catch(refusal(/damaged/));
      }
    }
  }
});

for (const depth of ['its own', "a nested agent's"]) {
  test(`a run that waits on ${depth} tool is refused if the tool is gone, and goes on once it is back`, async () => {
    const world = localWorld();
    function deskWith(tools) {
      const clerk = plannedAgent('clerk', [[call('wire', 'A')]], world, tools);
      if (depth === 'its own') return clerk;
      return plannedAgent('desk', [[['clerk', { input: 'Go.' }]]], world, [clerk.asTool({})]);
    }
    const whole = deskWith([effectTool('wire', world, { needsApproval: true })]);
    const options = { store: memoryStore(), runId: 'r' };
    await run(whole, DESK_INPUT, options);
    const journal = await options.store.read('run:r');
    const progress = async () => {
      const { effects, history, interruptions } = essenceOf(await inspectRun(options.store, 'r'));
      return [effects, history, interruptions, world.thoughts.length];
    };
    const before = await progress();

    await assert.rejects(run(deskWith([]), DESK_INPUT, options), refusal(/tool "wire", which agent "clerk" lacks/));
    assert.deepEqual(await progress(), before);
    assert.deepEqual(await options.store.read('run:r'), journal);
    await runApproving(whole, options);
    assert.equal(world.ledger.length, 1);
  });
}
