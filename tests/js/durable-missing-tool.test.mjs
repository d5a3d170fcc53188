// A run that waits on a tool which is gone is refused untouched, however its agent is reached.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, MemorySession, RunConflictError, RunState, run, UserError } from 'flyball';
import { flowState, goal, graph, loop } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import {
  call,
  DESK_INPUT,
  effectTool,
  localWorld,
  plannedAgent,
  plannedModel,
  runApproving,
} from './durable/refund-desk.mjs';

const LACKS = /tool "wire", which agent "clerk" lacks/;
const PLAN = [[call('wire', 'A')]];
const wire = (world, options) => effectTool('wire', world, { needsApproval: true, ...options });
const effectsOf = (world) => world.ledger.map(({ effect }) => effect).sort();
const holdsOf = (timers) => timers.mock.calls.filter(({ arguments: [, ms] }) => ms > 500 && ms <= 1000);
const failureOf = (promise) => promise.then(assert.fail, (error) => error);

function mcpClerk(world, has, latencyMs = 0) {
  const server = {
    name: 'bank',
    listTools: () => sleep(has ? 0 : latencyMs, has ? [{ name: 'wire', inputSchema: {} }] : []),
    toolOptions: () => ({ needsApproval: true }),
    callTool: (name, { order }) => [{ type: 'text', text: String(world.act(`${name} ${order}`)) }],
  };
  return new Agent({ name: 'clerk', model: plannedModel('clerk', PLAN, world), mcpServers: [server] });
}

const CLERKS = {
  removed: (world, has) => plannedAgent('clerk', PLAN, world, has ? [wire(world)] : []),
  disabled: (world, has) => plannedAgent('clerk', PLAN, world, [wire(world, { isEnabled: async () => has })]),
  'no longer listed by its MCP server': mcpClerk,
};

/** Its own call is approved too, and would act while the clerk is still on its way. */
function deskOver(clerk, world) {
  const allow = { name: 'allow', type: 'tool_input', run: async () => ({ behavior: { type: 'allow' } }) };
  const plan = [[call('wire', 'B'), ['clerk', { input: 'Go.' }]]];
  return plannedAgent('desk', plan, world, [wire(world, { inputGuardrails: [allow] }), clerk.asTool({})]);
}

function graphOver(clerk, world, dawdle = () => sleep(10)) {
  const other = plannedAgent('other', [[call('wire', 'B')]], world, [wire(world)]);
  const flow = graph({
    start: ['other', 'clerk'],
    nodes: {
      other: async (_state, step) => ({ said: [(await step.run(other, 'Go.')).finalOutput] }),
      async clerk(_state, step) {
        await step.run(plannedAgent('greeter', [], world), 'Hello.');
        await dawdle();
        return { said: [(await step.run(clerk, 'Go.')).finalOutput] };
      },
    },
    reducers: { said: (all, more) => [...all, ...more] },
  });
  return (input, options) => flow.run(input === DESK_INPUT ? { said: ['start'] } : input, options);
}

const HOMES = {
  'an agent tool': [(clerk, world) => run.bind(null, deskOver(clerk, world)), ['wire A', 'wire B']],
  'a graph': [graphOver, ['wire A', 'wire B']],
  'a loop': [(clerk) => (input, options) => loop([clerk], input, { ...options, maxIterations: 1 }), ['wire A']],
  'a goal': [(clerk) => (input, options) => goal(clerk, input, { ...options, judge: () => true }), ['wire A']],
};

async function approved(start, options) {
  const { state, interruptions } = await start(DESK_INPUT, options);
  for (const item of interruptions) state.approve(item);
  return state;
}

for (const [fate, clerkOf] of Object.entries(CLERKS)) {
  for (const [home, [starterOf, effects]] of Object.entries(HOMES)) {
    test(`a tool that is ${fate}, under ${home}, changes no journal, state or session`, async () => {
      for (const store of [memoryStore(), undefined]) {
        const world = localWorld();
        const session = home === 'a graph' ? undefined : new MemorySession();
        const options = { ...(store && { store, runId: 'r' }), session };
        const [whole, lacking] = [true, false].map((has) => starterOf(clerkOf(world, has), world));
        const state = await approved(whole, options);
        const all = async () => [
          `${state}`,
          await store?.read('run:r'),
          await session?.getItems(),
          [...world.thoughts],
        ];
        const before = await all();

        for (const input of store ? [state, DESK_INPUT] : [state]) {
          const error = await failureOf(lacking(input, options));
          assert.ok(error instanceof UserError, error);
          assert.match(error.message, LACKS);
          assert.deepEqual([error.report.reason, error.report.effects], ['error', state.report.effects]);
          assert.deepEqual([await all(), world.ledger], [before, []]);
        }
        assert.match(JSON.stringify((await whole(state, options)).finalOutput), /is done/);
        assert.deepEqual(effectsOf(world), effects);
      }
    });
  }
}

test('a call beside a nested agent waits for a slow MCP server', async () => {
  const world = localWorld();
  const state = await approved(run.bind(null, deskOver(mcpClerk(world, true), world)));
  await assert.rejects(run(deskOver(mcpClerk(world, false, 1200), world), state), LACKS);
  assert.deepEqual(world.ledger, []);
});

test("a tool that is gone from an agent that a tool's own code starts changes nothing", async () => {
  const leaving = new AbortController();
  const world = localWorld(() => world.ledger.length === 1 && new Promise(() => leaving.abort()));
  function deskWith(tools) {
    const execute = async (_args, _context, details) =>
      (await run(plannedAgent('clerk', PLAN, world, tools), 'Go.', { details })).finalOutput;
    return plannedAgent('desk', [[call('ask', 'A')]], world, [effectTool('ask', world, { idempotent: true, execute })]);
  }
  const [whole, options] = [deskWith([effectTool('wire', world)]), { store: memoryStore(), runId: 'r' }];
  const { state } = await failureOf(run(whole, DESK_INPUT, { ...options, signal: leaving.signal }));
  const all = async () => [`${state}`, await options.store.read('run:r'), [...world.thoughts]];
  const before = await all();
  for (const input of [state, DESK_INPUT]) await assert.rejects(run(deskWith([]), input, options), LACKS);
  assert.deepEqual(await all(), before);
  assert.equal((await run(whole, state, options)).finalOutput, 'desk is done');
  assert.equal(world.ledger.length, 1);
});

test('a graph that lacks its node, or a flow of another kind, changes nothing', async () => {
  const [world, options] = [localWorld(), { store: memoryStore(), runId: 'r' }];
  const clerk = CLERKS.removed(world, true);
  const text = `${await approved(graphOver(clerk, world), options)}`;
  const [state, journal] = [await flowState(text), await options.store.read('run:r')];
  await assert.rejects(graph({ start: 'x', nodes: { x() {} } }).run(state, options), /which this graph lacks/);
  await assert.rejects(loop([clerk], state, options), /belongs to a graph/);
  assert.deepEqual([`${state}`, await options.store.read('run:r')], [text, journal]);
});

for (const [fate, clerkOf] of Object.entries(CLERKS)) {
  test(`a tool that is ${fate} changes nothing when calls run one at a time and its agent is last`, async (t) => {
    const world = localWorld();
    const options = { toolExecution: { maxFunctionToolConcurrency: 1 }, store: memoryStore(), runId: 'r' };
    const desk = deskOver(clerkOf(world, true), world);
    const text = `${await approved(run.bind(null, desk), options)}`;
    const journal = await options.store.read('run:r');
    const resume = async (agent) => run(agent, await RunState.fromString(agent, text), options);
    await assert.rejects(resume(deskOver(clerkOf(world, false), world)), LACKS);
    assert.deepEqual([world.ledger, await options.store.read('run:r')], [[], journal]);
    const timers = t.mock.method(globalThis, 'setTimeout');
    assert.equal((await resume(desk)).finalOutput, 'desk is done');
    assert.deepEqual(holdsOf(timers), []);
  });
}

test("an agent that is checked ahead of its turn sees its call's own context", async () => {
  const [world, options] = [localWorld(), { toolExecution: { maxFunctionToolConcurrency: 1 } }];
  const isEnabled = ({ runContext }) => runContext.toolInput.input === 'Go.' && runContext.context.mayWire;
  const clerk = plannedAgent('clerk', PLAN, world, [wire(world, { isEnabled })]);
  const asTool = clerk.asTool({
    inputBuilder: ({ params }) => params.input,
    runOptions: { context: { mayWire: true } },
  });
  const desk = plannedAgent('desk', [[['clerk', { input: 'Go.' }]]], world, [asTool]);
  const state = await approved(run.bind(null, desk), options);
  assert.equal((await run(desk, state, options)).finalOutput, 'desk is done');
  assert.deepEqual(effectsOf(world), ['wire A']);
});

test('a step waits for a node that takes seconds to reach its agent', async () => {
  const [world, options] = [localWorld(), { store: memoryStore(), runId: 'r' }];
  const state = await approved(graphOver(CLERKS.removed(world, true), world), options);
  const journal = await options.store.read('run:r');
  await assert.rejects(graphOver(CLERKS.removed(world, false), world, () => sleep(2200))(state, options), LACKS);
  assert.deepEqual([world.ledger, await options.store.read('run:r')], [[], journal]);
});

test('a nested run that is held back loses none of its time, and keeps its limits', async () => {
  const hanging = { execute: () => new Promise(() => {}), timeoutMs: 5000 };
  const cases = [
    { timeoutMs: 300 },
    { runOptions: { limits: { durationMs: 300 } } },
    { runOptions: { limits: { idleMs: 300 } } },
  ];
  const outcomeOf = async (limit, otherWire) => {
    const world = localWorld();
    const other = plannedAgent('other', [[call('wire', 'B')]], world, [wire(world, otherWire)]);
    const desk = plannedAgent('desk', [[['other', { input: 'Go.' }]]], world, [other.asTool(limit)]);
    const ask = (agent, ms) => (_state, step) => sleep(ms).then(async () => void (await step.run(agent, 'Go.')));
    const flowWith = (ms) =>
      graph({ start: ['a', 'b'], nodes: { a: ask(desk, 0), b: ask(CLERKS.removed(world, true), ms) } });
    const state = await approved((_input, options) => flowWith(0).run({}, options));
    const { report } = await flowWith(1500)
      .run(state)
      .catch((error) => error);
    return report.effects.filter(({ args }) => args.order === 'B')[0].status + (report.elapsedMs > 4000 ? ' late' : '');
  };
  assert.deepEqual(await Promise.all(cases.map((limit) => outcomeOf(limit))), ['ok', 'ok', 'ok']);
  assert.deepEqual(await Promise.all(cases.map((limit) => outcomeOf(limit, hanging))), [
    'unknown',
    'unknown',
    'unknown',
  ]);
});

test('an agent waits for one that its own node is slow to start beside it', async () => {
  const [world, options] = [localWorld(), { store: memoryStore(), runId: 'r' }];
  const other = plannedAgent('other', [[call('wire', 'B')]], world, [wire(world)]);
  const starterOf = (has, ms) => {
    const both = (step) => [
      step.run(other, 'Go.'),
      (ms ? sleep(ms) : Promise.resolve()).then(() => step.run(CLERKS.removed(world, has), 'Go.')),
    ];
    const flow = graph({
      start: 'both',
      nodes: { both: async (_state, step) => void (await Promise.all(both(step))) },
    });
    return (input, options) => flow.run(input === DESK_INPUT ? {} : input, options);
  };
  const state = await approved(starterOf(true, 0), options);
  const journal = await options.store.read('run:r');
  await assert.rejects(starterOf(false, 1500)(state, options), LACKS);
  assert.deepEqual([world.ledger, await options.store.read('run:r')], [[], journal]);
});

test('of several agent tools with one name, the enabled one goes on', async () => {
  for (const options of [{}, { toolExecution: { maxFunctionToolConcurrency: 1 } }]) {
    const world = localWorld();
    const basic = (name) => plannedAgent(name, [], world, []).asTool({ toolName: 'help', isEnabled: false });
    const tools = [basic('basic'), basic('clerk'), CLERKS.removed(world, true).asTool({ toolName: 'help' })];
    const desk = plannedAgent('desk', [[['help', { input: 'Go.' }]]], world, tools);
    await run(desk, await approved(run.bind(null, desk), options), options);
    assert.deepEqual(effectsOf(world), ['wire A']);
  }
});

test('a node that waits for a step which is held back lets it go after a minute', async (t) => {
  const world = localWorld();
  const clerk = CLERKS.removed(world, true);
  const state = await approved(graphOver(clerk, world), {});
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const turn = () => new Promise(setImmediate);
  const untilWired = async () => {
    while (!world.ledger.length) await turn();
  };
  const resumed = graphOver(clerk, world, untilWired)(state, {});
  let seconds = 0;
  for (; !world.ledger.length && seconds < 100; seconds++) {
    await turn();
    t.mock.timers.tick(1000);
  }
  assert.ok(seconds >= 58 && seconds <= 64, `${seconds}`);
  await resumed;
  assert.deepEqual(effectsOf(world), ['wire A', 'wire B']);
});

for (const home of ['an agent tool', 'a graph']) {
  test(`a caller takes ${home} over though another writes while it looks for the tools`, async () => {
    const [world, store] = [localWorld(), memoryStore()];
    const start = HOMES[home][0](CLERKS.removed(world, true), world);
    const state = await approved(start, { store, runId: 'r' });
    let rivals = 0;
    async function append(...args) {
      if (rivals++ < 2) await start(DESK_INPUT, { store, runId: 'r' });
      return store.append(...args);
    }
    const { finalOutput } = await start(state, { store: { ...store, append }, runId: 'r' });
    const said = ['start', 'other is done', 'clerk is done'];
    assert.deepEqual(finalOutput, home === 'a graph' ? { said } : 'desk is done');
    assert.deepEqual(effectsOf(world), ['wire A', 'wire B']);
  });

  test(`approvals under ${home} that are delivered together act once`, async () => {
    const [world, options] = [localWorld(), { store: memoryStore(), runId: 'r' }];
    const start = HOMES[home][0](CLERKS.removed(world, true), world);
    const states = [];
    for (const _thrice of [1, 2, 3]) states.push(await approved(start, options));
    const fenced = (error) => assert.ok(error instanceof RunConflictError, error);
    await Promise.all(states.map((state) => start(state, options).catch(fenced)));
    await runApproving(start, options);
    assert.deepEqual(effectsOf(world), [...new Set(effectsOf(world))]);
  });
}

test('a resumed flow does not wait for an agent that an earlier step gave up on', async (t) => {
  const world = localWorld();
  const greedy = plannedAgent('greedy', [[call('refund', 'A'), call('refund', 'B')]], world);
  const giveUp = (step) => failureOf(step.run(greedy, 'Go.', { limits: { toolCalls: 1 } })).then(() => {});
  const ask = (step) => step.run(CLERKS.removed(world, true), 'Go.').then(() => {});
  const nodes = { a: (_state, step) => giveUp(step), b: (_state, step) => ask(step) };
  const judge = ({ continuations }, step) => (continuations ? ask : giveUp)(step).then(() => continuations > 0);
  const flows = [
    (input, options) => graph({ start: 'a', nodes, edges: { a: 'b' } }).run(input === DESK_INPUT ? {} : input, options),
    (input, options) => goal(plannedAgent('worker', [], world), input, { ...options, judge }),
  ];
  for (const start of flows) {
    const state = await approved(start, {});
    const timers = t.mock.method(globalThis, 'setTimeout');
    await start(state, {});
    assert.equal(world.ledger.at(-1).effect, 'wire A');
    assert.deepEqual(holdsOf(timers), []);
    timers.mock.restore();
  }
});
