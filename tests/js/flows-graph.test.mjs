import assert from 'node:assert/strict';
import { test } from 'node:test';
import { GraphRecursionError, MaxTurnsExceededError, MemorySession, run, UserError } from 'flyball';
import { END, flowState, graph, loop } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { agentThat, callsOf, never, pause, runaway, say, spyTool, usesOnce } from './support/agents.mjs';
import { failureOf, refusal } from './support/failures.mjs';

const countTo = (goal, add = ({ n }) => ({ n: n + 1 })) =>
  graph({ start: 'add', nodes: { add }, edges: { add: ({ n }) => (n < goal ? 'add' : END) } });
const only = (node) => graph({ start: 'node', nodes: { node } });
const asking = (agent) => async (_, step) => ({ [agent.name]: (await step.run(agent, 'Go')).finalOutput });
const append = (list, more) => [...list, ...more];

test('a graph follows its edges and merges each update into the state', async () => {
  const { finalOutput, report } = await countTo(3).run({ n: 0, kept: true });
  assert.deepEqual(finalOutput, { n: 3, kept: true });
  assert.equal(report.reason, 'completed');
});

test('25 steps are allowed by default, and the stop keeps the state for a higher limit', async () => {
  assert.equal((await countTo(25).run({ n: 0 })).finalOutput.n, 25);
  const seen = [];
  const counter = countTo(30, ({ n }) => ({ n: seen.push(n) }));
  const error = await failureOf(counter.run({ n: 0 }));
  assert.ok(error instanceof GraphRecursionError);
  assert.deepEqual(
    [error.code, error.report.reason, error.values],
    ['GRAPH_RECURSION_LIMIT', 'recursion_limit', { n: 25 }],
  );
  assert.match(error.report.diagnosis, /^Recursion limit of 25 reached .*"add"/);

  const saved = error.state.toString();
  assert.ok((await failureOf(counter.run(await flowState(saved)))) instanceof GraphRecursionError);
  assert.equal((await counter.run(await flowState(saved), { recursionLimit: 30 })).finalOutput.n, 30);
  assert.deepEqual(seen, [...Array(30).keys()]);
});

test('remainingSteps lets a node finish in time', async () => {
  const wary = graph({
    start: 'work',
    nodes: { work: (_, step) => ({ left: [step.remainingSteps] }) },
    edges: { work: ({ left }) => (left.at(-1) ? 'work' : END) },
    reducers: { left: append },
  });
  assert.deepEqual((await wary.run({ left: [] }, { recursionLimit: 3 })).finalOutput.left, [2, 1, 0]);
});

test('a handler can answer the recursion limit', async () => {
  const errorHandlers = { recursionLimit: () => ({ finalOutput: { n: -1 } }) };
  const { finalOutput, values, report } = await countTo(9).run({ n: 0 }, { recursionLimit: 2, errorHandlers });
  assert.deepEqual([finalOutput, values, report.reason], [{ n: -1 }, { n: 2 }, 'recursion_limit']);
});

test('parallel nodes run at once, merge in the order listed, and join once', async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const fan = graph({
    start: ['slow', 'fast'],
    nodes: {
      slow: () => released.then(() => pause(5)).then(() => ({ log: ['slow'] })),
      fast: () => release() ?? { log: ['fast'] },
      join: () => ({ log: ['join'] }),
    },
    edges: { slow: 'join', fast: ['join', END] },
    reducers: { log: append },
  });
  assert.deepEqual((await fan.run({ log: [] })).finalOutput.log, ['slow', 'fast', 'join']);
});

test('parallel writes that clash are refused, and go through once a reducer is added', async () => {
  let visits = 0;
  const write = (x) => () => {
    visits++;
    return { x, same: 1 };
  };
  const definition = { start: ['a', 'b'], nodes: { a: write(1), b: write(2) } };
  const error = await failureOf(graph(definition).run({ x: 0 }));
  assert.ok(error instanceof UserError);
  assert.match(error.message, /"x"/);
  const result = await graph({ ...definition, reducers: { x: (a, b) => a + b } }).run(error.state);
  assert.deepEqual([result.finalOutput, visits], [{ x: 3, same: 1 }, 2]);
});

test('a fault in the definition is refused when the graph is made', () => {
  const nodes = { a() {} };
  for (const [fault, message] of [
    [{ start: 'b' }, /`start` names "b"/],
    [{ start: undefined }, /`start`/],
    [{ edges: { a: ['a', 'toString'] } }, /edge from "a" names "toString"/],
    [{ edges: { b: 'a' } }, /names "b"/],
    [{ nodes: { a: 1 } }, /`a` must be a function/],
    [{ recursionLimit: 5 }, /run\(state, { recursionLimit }\)/],
  ]) {
    assert.throws(() => graph({ start: 'a', nodes, ...fault }), { name: 'UserError', message });
  }
});

test('a misplaced or senseless limit is refused before any node runs', async () => {
  const flow = only(() => assert.fail('it ran'));
  const misplaced = [
    { configurable: { recursionLimit: 5 } },
    { limits: { recursionLimit: 5 } },
    { recursion_limit: 5 },
  ];
  const senseless = [-1, NaN, 2.5, '5'].map((recursionLimit) => ({ recursionLimit }));
  for (const options of [...misplaced, ...senseless, { limits: { token: 1 } }, { session: new MemorySession() }]) {
    await assert.rejects(flow.run({}, options), UserError);
  }
  await assert.rejects(flow.run({ recursionLimit: 5 }), UserError);
  await assert.rejects(run(runaway(), 'Go', { recursionLimit: 5 }), UserError);
});

test('an edge function that names no node is a UserError', async () => {
  for (const target of ['nowhere', undefined]) {
    await assert.rejects(graph({ start: 'a', nodes: { a() {} }, edges: { a: () => target } }).run({}), UserError);
  }
});

test('a state that would not survive saving is refused, and the state cannot be changed in place', async () => {
  const circular = {};
  circular.self = circular;
  const nested = (levels) => JSON.parse('['.repeat(levels) + ']'.repeat(levels));
  const deep = nested(64);
  const { state } = await only(() => ({ value: nested(63) })).run({});
  assert.deepEqual((await only(() => {}).run(await flowState(state.toString()))).finalOutput, { value: nested(63) });
  for (const value of [new Date(), new Map(), NaN, 1n, () => {}, [circular], deep]) {
    await assert.rejects(only(() => ({ value })).run({}), { name: 'UserError', message: /node "node"/ });
    await assert.rejects(only(() => {}).run({ value }), UserError);
  }
  await assert.rejects(only(() => 'text').run({}), UserError);
  await assert.rejects(only(({ list }) => void list.push(1)).run({ list: [] }), TypeError);
});

test('the agents of every node share one budget, which a node cannot catch its way past', async () => {
  const agent = agentThat('A', () => say('hi'));
  const greedy = graph({
    start: 'ask',
    nodes: {
      ask: (_, step) =>
        step.run(agent, 'Go').then(
          () => {},
          () => {},
        ),
    },
    edges: { ask: 'ask' },
  });
  const { limit, report } = await failureOf(greedy.run({}, { limits: { totalTurns: 4 } }));
  assert.deepEqual([limit, report.turns, callsOf(agent)], ['totalTurns', 4, 4]);
});

test("maxTurns bounds each agent, and an agent's stop is the graph's", async () => {
  const agent = runaway();
  const flow = only(asking(agent));
  const error = await failureOf(flow.run({}, { maxTurns: 2 }));
  assert.ok(error instanceof MaxTurnsExceededError);
  assert.deepEqual([error.report.reason, error.report.cause], ['max_turns', 'progress']);
  const result = await flow.run(error.state, { maxTurns: 4, wrapUp: true });
  assert.deepEqual([result.finalOutput, callsOf(agent)], [{ Runaway: 'best so far' }, 4]);
  assert.equal(result.report.nested[0].reason, 'max_turns');
});

test('a deadline cuts a hung node and an endless graph', async () => {
  let signal;
  const hung = only((_, step) => {
    signal = step.signal;
    return never();
  });
  for (const flow of [hung, countTo(Infinity)]) {
    const error = await failureOf(flow.run({ n: 0 }, { recursionLimit: null, limits: { durationMs: 100 } }));
    assert.equal(error.limit, 'durationMs');
  }
  assert.ok(signal.aborted);
  const aborted = countTo(Infinity).run({ n: 0 }, { recursionLimit: null, signal: AbortSignal.timeout(30) });
  await assert.rejects(aborted, { name: 'TimeoutError' });
});

test('an approval pauses the graph; nothing that had finished runs again after a save', async () => {
  const [pay, look, slow] = [
    spyTool('pay', undefined, { needsApproval: true }),
    spyTool('look'),
    spyTool('slow', () => pause(20).then(() => 'slept')),
  ];
  const [payer, looker, sleeper] = [usesOnce('Payer', pay), usesOnce('Looker', look), usesOnce('Sleeper', slow)];
  let visits = 0;
  const flow = graph({
    start: ['buy', 'count'],
    nodes: {
      async buy(_, step) {
        await step.run(looker, 'Go');
        const paid = step.run(payer, 'Go').catch(() => step.run(looker, 'A fallback'));
        return { said: (await Promise.all([paid, step.run(sleeper, 'Go')])).map((result) => result.finalOutput) };
      },
      count: () => ({ visits: ++visits }),
    },
  });
  const paused = await flow.run({});
  assert.deepEqual([paused.report.reason, paused.finalOutput, pay.seen.length], ['interrupted', undefined, 0]);

  const state = await flowState(paused.state.toString());
  const [approval] = state.getInterruptions();
  assert.deepEqual([approval.name, approval.agent.name], ['pay', 'Payer']);
  state.approve(approval);
  const { finalOutput, report } = await flow.run(state);
  assert.deepEqual(finalOutput, { said: ['pay result 1', 'slept'], visits: 1 });
  assert.deepEqual(
    [pay, look, slow].map(({ seen }) => seen.length),
    [1, 1, 1],
  );
  assert.equal(report.turns, 6);
});

test('a durable graph goes on from the node that failed, under the same idempotency key', async () => {
  const [durable, keys] = [{ store: memoryStore(), runId: 'job' }, []];
  const add = ({ n }, step) => {
    if (keys.push(step.idempotencyKey) === 3) throw new RangeError('flaky');
    return { n: n + 1 };
  };
  await assert.rejects(countTo(4, add).run({ n: 0 }, durable), RangeError);
  for (const _ of [1, 2]) assert.deepEqual((await countTo(4, add).run({ n: 0 }, durable)).finalOutput, { n: 4 });
  assert.deepEqual([keys.length, new Set(keys).size, keys[2]], [5, 4, keys[3]]);
});

test('a state resumes only in a graph that has its node', async () => {
  const { state } = await failureOf(countTo(9).run({ n: 0 }, { recursionLimit: 1 }));
  await assert.rejects(only(() => {}).run(state), { name: 'UserError', message: /"add"/ });
  await assert.rejects(loop([runaway()], state, { maxIterations: 1 }), /belongs to a graph/);
  await assert.rejects(run(runaway(), state), UserError);
  assert.equal((await countTo(9).run(state, { recursionLimit: 9 })).finalOutput.n, 9);
});

test("a stream has each node's start and end, and its agents' events marked with the node", async () => {
  const flow = graph({
    start: 'a',
    nodes: { a: asking(agentThat('A', () => say('one'))), b: asking(agentThat('B', () => say('two'))) },
    edges: { a: 'b' },
  });
  const result = await flow.run({}, { stream: true });
  const seen = [];
  for await (const { node, name, data } of result) if (name ?? data.delta) seen.push(`${node} ${name ?? data.delta}`);
  const story = (node, text) =>
    ['node_started', text, 'message_output_created', 'node_finished'].map((it) => `${node} ${it}`);
  assert.deepEqual(seen, [...story('a', 'one'), ...story('b', 'two')]);
  assert.deepEqual(
    [result.finalOutput, result.values],
    [
      { A: 'one', B: 'two' },
      { A: 'one', B: 'two' },
    ],
  );
});

test('a flow inside a node is part of its budget and its state', async () => {
  const agent = agentThat('A', (_, turn) => say(`draft ${turn}`));
  const flow = only(async (_, { details }) => ({
    text: (await loop([agent], 'Go', { maxIterations: 5, details })).finalOutput,
  }));
  const { state, limit } = await failureOf(flow.run({}, { limits: { totalTurns: 3 } }));
  assert.equal(limit, 'totalTurns');
  assert.deepEqual((await flow.run(state, { limits: { totalTurns: 5 } })).finalOutput, { text: 'draft 4' });
});

test('wherever its store fails, a flow goes on to the same end and repeats no tool', async () => {
  for (let failAt = 0, hasFailed = true; hasFailed; failAt++) {
    const [store, tools] = [memoryStore(), ['a', 'b', 'c'].map((name) => spyTool(name))];
    const [a, b, c] = tools.map((work) => usesOnce(work.name, work));
    const rounds = async (_, { details }) => ({
      rounds: (await loop([c], 'Go', { maxIterations: 1, details })).iterations,
    });
    const flow = graph({ start: ['a', 'b'], nodes: { a: asking(a), b: asking(b), rounds }, edges: { a: 'rounds' } });
    const failing = {
      read: (id) => store.read(id),
      append: (id, index, entry) =>
        index < failAt ? store.append(id, index, entry) : Promise.reject(new Error('down')),
    };
    hasFailed = (await flow.run({}, { store: failing, runId: 'job' }).catch((error) => error)).name === 'StoreError';
    const { finalOutput } = await flow.run({}, { store, runId: 'job' });
    assert.deepEqual([Object.keys(finalOutput), finalOutput.rounds], [['a', 'b', 'rounds'], 1]);
    assert.ok(
      tools.every(({ seen }) => seen.length <= 1),
      `append ${failAt}`,
    );
    assert.ok(hasFailed || failAt > 8);
  }
});

test('a node that comes back with other input is refused, and its agent does not act again', async () => {
  const refund = spyTool('refund');
  const clerk = usesOnce('Clerk', refund);
  let [input, fails] = ['at 9:00', true];
  const flow = only(async (_, step) => {
    const { report } = await step.run(clerk, input);
    if (fails) throw new Error('The node broke.');
    return { reason: report.reason };
  });
  const { state } = await failureOf(flow.run({}));
  [input, fails] = ['at 9:01', false];
  await assert.rejects(flow.run(state), { name: 'UserError', message: /already called tools/ });
  input = 'at 9:00';
  assert.deepEqual([(await flow.run(state)).finalOutput, refund.seen.length], [{ reason: 'completed' }, 1]);
});

test('each of many nested results has its own items and report after the flow, in any order of reading', async () => {
  const [echo, results] = [agentThat('Echo', ({ input }) => say(input[0].content)), []];
  await only(async (_, step) => {
    for (let at = 0; at < 30; at++) results.push(await step.run(echo, `${at}`));
  }).run({}, { limits: { totalTurns: 30 } });
  for (let at = 0; at < 30; at++) {
    const place = (at * 7) % 30;
    const { newItems, rawResponses, report } = results[place];
    assert.deepEqual(
      [newItems[0].content, rawResponses[0].output[0].content[0].text, report.turns],
      [`${place}`, `${place}`, 1],
    );
  }
});

test('parallel writes that differ only in where a list ends are a conflict', async () => {
  const nodes = { a: () => ({ grid: [[1], 2] }), b: () => ({ grid: [[1, 2]] }) };
  assert.match((await failureOf(graph({ start: ['a', 'b'], nodes }).run({}))).message, /different values to "grid"/);
});

test("a reducer's result must be JSON too", async () => {
  const reducers = { seen: (seen, more) => new Set([...seen, ...more]) };
  const flow = graph({ start: 'a', nodes: { a: () => ({ seen: [1] }) }, reducers });
  await assert.rejects(flow.run({ seen: [] }), refusal(/a reducer gives .* `seen` is a Set/));
});
