import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LimitExceededError, RunState, rateLimit, resolveTurnLimit, run, UserError } from 'flyball';
import { graph } from 'flyball/flows';
import {
  agentThat,
  call,
  callsOf,
  costing,
  never,
  pause,
  runaway,
  say,
  spyTool,
  textsOf,
  usesOnce,
} from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

function runawayPair() {
  const child = runaway('Child');
  return [runaway('Parent', child.asTool()), child];
}
const total = (agents) => agents.reduce((sum, agent) => sum + callsOf(agent), 0);
const answersAfter = (turns, work = spyTool('work')) =>
  agentThat('Worker', (_, turn) => (turn < turns ? call('work', { turn }) : say('finished')), { tools: [work] });

/** Moves mocked timers on in small steps, since each timer that fires may set the next. */
async function advance(t, ms) {
  for (let passed = 0; passed < ms; passed += 100) {
    await new Promise(setImmediate);
    t.mock.timers.tick(100);
  }
}

test('a negative, NaN or misspelt limit is refused before any call', async () => {
  const agent = runaway();
  const keys = ['totalTurns', 'toolCalls', 'tokens', 'costUsd', 'durationMs', 'idleMs', 'requestsPerMinute', 'depth'];
  const faults = keys.flatMap((key) => [-1, NaN, -Infinity, '5', true, {}].map((value) => ({ [key]: value })));
  for (const limits of [...faults, { tokens: 2.5 }, { token: 5 }, { maxTurns: 5 }, { requestsPerMinute: 0 }]) {
    await assert.rejects(run(agent, 'Go', { limits }), {
      name: 'UserError',
      message: new RegExp(Object.keys(limits)[0]),
    });
  }
  for (const options of [{ limits: 5 }, { limit: {} }, { tokens: 5 }, { loopDetection: true }, { wrapUp: 'yes' }]) {
    await assert.rejects(run(agent, 'Go', options), UserError);
  }
  assert.equal(callsOf(agent), 0);
});

test('with no limits given, a tree makes at most ten times its largest maxTurns', async () => {
  const agents = runawayPair();
  const error = await failureOf(run(agents[0], 'Go'));
  assert.ok(error instanceof LimitExceededError);
  assert.deepEqual([error.limit, error.report.turns, total(agents)], ['totalTurns', 100, 100]);
});

test('totalTurns is reached inside a sub-agent and thrown at the root, past its handlers', async () => {
  const child = runaway('Child');
  const parent = runaway('Parent', child.asTool({ runOptions: { errorHandlers: { default: () => 'swallowed' } } }));
  const { limit, report } = await failureOf(run(parent, 'Go', { limits: { totalTurns: 4 } }));
  assert.deepEqual([limit, report.reason, report.limit], ['totalTurns', 'limit', 'totalTurns']);
  assert.deepEqual([callsOf(parent), callsOf(child)], [1, 3]);
});

test('a run that a tool starts with its details shares the budget, even if the tool catches its error', async () => {
  const child = runaway('Child');
  const execute = (_args, _context, details) =>
    run(child, 'Go', { details, limits: { totalTurns: 99 } }).catch(() => 'fine');
  const { limit } = await failureOf(
    run(runaway('Parent', spyTool('nest', execute)), 'Go', { limits: { totalTurns: 3 } }),
  );
  assert.deepEqual([limit, callsOf(child)], ['totalTurns', 2]);
});

test('toolCalls cuts a parallel batch, and a resume runs only the rest', async () => {
  const work = spyTool('work');
  const batch = [1, 2, 3, 4, 5].flatMap((n) => call('work', { n }));
  const agent = agentThat('Wide', (_, turn) => (turn ? say('finished') : batch), { tools: [work] });
  const { report, state } = await failureOf(run(agent, 'Go', { limits: { toolCalls: 3 } }));
  assert.deepEqual(
    report.effects.map(({ status }) => status),
    ['ok', 'ok', 'ok', 'not_run', 'not_run'],
  );
  assert.equal((await run(agent, state, { limits: { toolCalls: 5 } })).finalOutput, 'finished');
  assert.deepEqual(
    work.seen.map(({ args }) => args.n),
    [1, 2, 3, 4, 5],
  );
});

test('depth stops an agent that calls itself', async () => {
  const agent = agentThat('Self', () => call('Self', { input: 'again' }));
  agent.tools.push(agent.asTool());
  const { limit, report } = await failureOf(run(agent, 'Go', { limits: { depth: 2 } }));
  assert.equal(limit, 'depth');
  assert.match(report.diagnosis, /"Self" would have run too deep/);
  assert.equal(callsOf(agent), 3);
  assert.equal((await failureOf(run(agent, 'Go', { maxTurns: null }))).limit, 'depth');
});

test('durationMs and idleMs cut a hung tool, whose outcome is then unknown', async () => {
  for (const limit of ['durationMs', 'idleMs']) {
    const signals = [];
    const hang = spyTool('hang', (_args, _context, { signal }) => signals.push(signal) && never());
    const { report } = await failureOf(run(runaway('A', hang), 'Go', { limits: { [limit]: 200 } }));
    assert.deepEqual([report.limit, report.effects[0].status, signals[0].aborted], [limit, 'unknown', true]);
  }
});

test('idleMs lets a long run go on while it keeps moving', async () => {
  const agent = answersAfter(
    8,
    spyTool('work', () => pause(80)),
  );
  assert.equal((await run(agent, 'Go', { limits: { idleMs: 500 } })).finalOutput, 'finished');
});

test('time spent waiting for a human does not count', async () => {
  const agent = usesOnce('Payer', spyTool('pay', undefined, { needsApproval: true }));
  const { state, interruptions } = await run(agent, 'Go', { limits: { durationMs: 400, idleMs: 400 } });
  await pause(450);
  state.approve(interruptions[0]);
  assert.equal((await run(agent, state)).report.reason, 'completed');
});

test('requestsPerMinute waits rather than fails, and that wait is not idleness', async (t) => {
  await run(answersAfter(0), 'Load the wasm');
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const agent = answersAfter(2);
  const running = run(agent, 'Go', { limits: { requestsPerMinute: 2, idleMs: 20_000 } });
  await advance(t, 59_000);
  assert.equal(callsOf(agent), 2);
  await advance(t, 3000);
  assert.equal((await running).finalOutput, 'finished');
});

test('a request that waited for tokens counts against the rate from when it is sent', async (t) => {
  await run(answersAfter(0), 'Load the wasm');
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  t.mock.method(performance, 'now', () => Date.now());
  const slow = agentThat('Slow', () => pause(50_000).then(() => costing(1, 1, say('done'))));
  const work = spyTool('work');
  const quick = agentThat('Quick', (_, turn) => costing(1, 1, turn < 2 ? call('work') : say('done')), {
    tools: [work],
  });
  const ask = (agent) => (_, step) => step.run(agent, 'Go').then(() => {});
  const both = graph({ start: ['slow', 'quick'], nodes: { slow: ask(slow), quick: ask(quick) } });
  const running = both.run({}, { limits: { requestsPerMinute: 2, tokens: 1500 } });
  await advance(t, 49_000);
  assert.equal(callsOf(quick), 0);
  await advance(t, 20_000);
  assert.equal(callsOf(quick), 2);
  await advance(t, 45_000);
  assert.equal((await running).report.reason, 'completed');
});

test('one rateLimit holds back many runs, and counts a nested run that names it too only once', async () => {
  const limits = { requestsPerMinute: rateLimit(4) };
  const child = answersAfter(0);
  await run(usesOnce('Parent', child.asTool({ runOptions: { limits } })), 'Go', {
    limits,
    signal: AbortSignal.timeout(5000),
  });
  const agents = [answersAfter(0), answersAfter(0), answersAfter(0)];
  const outcomes = await Promise.allSettled(
    agents.map((agent) => run(agent, 'Go', { limits, signal: AbortSignal.timeout(300) })),
  );
  assert.deepEqual([outcomes.map(({ status }) => status), total(agents)], [['fulfilled', 'rejected', 'rejected'], 1]);
});

test('each limit gives one warning at 80%, and the model hears of it only if asked', async () => {
  for (const warnModel of [false, true]) {
    const agent = answersAfter(9);
    const result = await run(agent, 'Go', {
      stream: true,
      warnModel,
      limits: { totalTurns: 10, toolCalls: 10, tokens: 1e6 },
    });
    const warnings = [];
    for await (const event of result)
      if (event.type === 'budget_warning') warnings.push([event.limit, event.used, event.max]);
    assert.deepEqual(warnings, [
      ['totalTurns', 8, 10],
      ['toolCalls', 8, 10],
    ]);
    const told = agent.model.calls.filter(({ request }) => /budget/.test(textsOf(request.input).at(-1)));
    assert.deepEqual(
      told.map(({ index }) => index),
      warnModel ? [8] : [],
    );
  }
});

test('a plain run warns its observers, of time and tokens too', async () => {
  const warned = [];
  const agent = agentThat('A', (_, turn) => (turn ? never() : costing(800, 50, call('work'))), {
    tools: [spyTool('work')],
  });
  const observers = [{ onWarning: ({ limit }) => warned.push(limit) }];
  await failureOf(run(agent, 'Go', { observers, limits: { tokens: 1000 } }));
  await failureOf(run(agent, 'Go', { observers, limits: { durationMs: 50 } }));
  assert.deepEqual(warned, ['tokens', 'durationMs']);
});

test('the limit handler gives the output, and the run still says why it stopped and can go on', async () => {
  const agent = answersAfter(3);
  const errorHandlers = { limit: ({ error, report }) => `${error.limit} after ${report.turns}` };
  const result = await run(agent, 'Go', { limits: { totalTurns: 2 }, errorHandlers });
  assert.deepEqual([result.finalOutput, result.report.reason], ['totalTurns after 2', 'limit']);
  assert.equal((await run(agent, result.state, { limits: { totalTurns: null } })).finalOutput, 'finished');
});

test('the limits, and what was spent of them, survive a save', async () => {
  const agents = runawayPair();
  const { state } = await failureOf(run(agents[0], 'Go', { limits: { totalTurns: 5, toolCalls: 7 } }));
  const resume = async (options) =>
    failureOf(run(agents[0], await RunState.fromString(agents[0], state.toString()), options));
  assert.deepEqual([(await resume()).limit, total(agents)], ['totalTurns', 5]);
  assert.deepEqual([(await resume({ limits: { totalTurns: 50 } })).limit, total(agents)], ['toolCalls', 8]);
});

test('a run with no turn limit goes on to its end, and the other brakes still hold', async () => {
  const maxTurns = resolveTurnLimit('unlimited');
  assert.equal((await run(answersAfter(120), 'Go', { maxTurns })).report.turns, 121);
  assert.equal((await failureOf(run(runaway(), 'Go', { maxTurns, limits: { toolCalls: 30 } }))).limit, 'toolCalls');
  assert.equal((await failureOf(run(runaway(), 'Go', { maxTurns, limits: { durationMs: 50 } }))).limit, 'durationMs');
});
