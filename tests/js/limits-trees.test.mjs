// Seeded random trees of agents, checked against the books of the server and the tools, not against the run's own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTick } from 'node:timers/promises';
import { Agent, RunState, run } from 'flyball';
import { flowState, goal, graph, loop } from 'flyball/flows';
import { never, spyTool } from './support/agents.mjs';
import { BillingServer, SAMPLES } from './support/billing-server.mjs';

const SEEDS = Number(process.env.FLYBALL_SEEDS ?? 80);

function dice(seed) {
  let state = seed;
  const below = (bound) => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9;
    return ((state >>> 0) / 2 ** 32) * bound;
  };
  const int = (least, most) => least + Math.floor(below(most - least + 1));
  for (let warmUp = 0; warmUp < 4; warmUp++) below(1);
  return { int, chance: (odds) => below(1) < odds, pick: (list) => list[int(0, list.length - 1)] };
}

/** A random tree. With `hangs`, some of its models and tools never answer. */
function grow(seed, { hangs = 0, greed = 0.3 } = {}) {
  const { int, chance, pick } = dice(seed);
  const server = new BillingServer({ tokenizer: pick(['o200k', 'cl100k']), maxOutput: pick([512, 4096, 100_000]) });
  const books = { server, toolCalls: 0, depth: 0, hung: 0 };
  const prose = () => pick(SAMPLES).text.repeat(int(1, 6));
  const delay = async () => {
    if (chance(hangs) && ++books.hung) await never();
    for (let ticks = int(0, 3); ticks > 0; ticks--) await nextTick();
  };
  const started = new Set();
  let names = 0;

  function agentAt(depth, mayHandOff = true) {
    const [isGreedy, usage] = [chance(greed), !chance(0.25)];
    const model = server.model(
      async ({ tools, tool_choice, max_tokens, max_completion_tokens }) => {
        books.depth = Math.max(books.depth, depth);
        await delay();
        const calls = Array.from({ length: int(1, 4) }, () => [pick(tools).function.name, { input: prose() }]);
        const reply = tool_choice === 'none' || chance(0.3) ? { text: prose() } : { calls };
        // Reasoning that is hidden and not counted either can be known only if it runs into the limit.
        const all = usage && chance(0.5) ? (max_tokens ?? max_completion_tokens) : Infinity;
        return { ...reply, usage, writes: isGreedy && chance(0.5) ? all : 0 };
      },
      { input: pick([0.1, 3]), output: pick([0.4, 15]) },
    );
    const tools = [spyTool('work', () => delay().then(prose))];
    for (let count = depth < 3 ? int(0, 2) : 0; count > 0; count--) {
      const child = agentAt(depth + 1);
      const byHand = async ({ input }, _context, details) => (await run(child, input, { details })).finalOutput;
      tools.push(chance(0.6) ? child.asTool({ runOptions: { wrapUp: chance(0.3) } }) : spyTool(child.name, byHand));
    }
    const agent = new Agent({ name: `agent${names++}`, instructions: prose(), model, tools });
    // A resumed agent tool starts again, and is still one call.
    agent.on('agent_tool_start', (_context, _tool, { toolCall }) => {
      books.toolCalls = started.add(toolCall.callId).size;
    });
    if (mayHandOff && chance(0.3)) {
      agent.handoffs.push(agentAt(depth, false));
      agent.handoffs[0].handoffs.push(agent);
    }
    return agent;
  }

  const [a, b, text] = [agentAt(0), agentAt(0), prose()];
  const ask = (agent) => (_, step) => step.run(agent, text).then(() => {});
  const wide = graph({ start: ['a', 'b'], nodes: { a: ask(a), b: ask(b) }, edges: { a: ['a', 'b'] } });
  const asRun = {
    go: (state, options) => run(a, state ?? text, options),
    restore: (saved) => RunState.fromString(a, saved),
  };
  const flows = [
    (state, options) => wide.run(state ?? {}, { recursionLimit: 4, ...options }),
    (state, options) => loop([a, b], state ?? text, { maxIterations: 3, ...options }),
    (state, options) => goal(a, state ?? text, { judge: b, maxContinuations: 3, ...options }),
  ];
  const { go, restore = flowState } = chance(0.5) ? asRun : { go: pick(flows) };
  return { books, restore, settle: (state, options) => go(state, options).catch((error) => error) };
}

function checkBooks({ server, toolCalls, depth }, limits, { report }, label) {
  const spent = {
    totalTurns: server.requests.length,
    toolCalls,
    depth,
    tokens: server.tokens,
    costUsd: server.costUsd,
  };
  for (const [limit, max] of Object.entries(limits)) {
    const allowed = limit === 'tokens' || limit === 'costUsd' ? max * 1.05 : max;
    assert.ok(spent[limit] <= allowed, `${label}: spent ${spent[limit]} against ${limit} ${max}`);
  }
  assert.ok(report.turns >= spent.totalTurns, `${label}: the report misses turns`);
  if (report.reason === 'limit') assert.ok(report.limit in limits, `${label}: stopped by ${report.limit}`);
  if (report.reason === 'error') assert.match(report.message, /cut off by its output limit/, label);
}

test('no tree passes a count, nor tokens or cost by more than 5%, before or after a save', async () => {
  const reached = new Set();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { int, chance } = dice(-seed);
    const optional = { toolCalls: int(0, 25), depth: int(0, 2), tokens: int(500, 60_000), costUsd: int(1, 100) / 1000 };
    let limits = { totalTurns: int(1, 40), ...Object.fromEntries(Object.entries(optional).filter(() => chance(0.4))) };
    const options = { wrapUp: chance(0.3), maxTurns: int(2, 8) };
    const { books, settle, restore } = grow(seed);

    let outcome = await settle(undefined, { ...options, limits });
    checkBooks(books, limits, outcome, `seed ${seed}`);
    reached.add(outcome.report.limit);
    outcome = await settle(await restore(outcome.state.toString()), { wrapUp: options.wrapUp });
    checkBooks(books, limits, outcome, `seed ${seed}, resumed`);
    limits = Object.fromEntries(Object.entries(limits).map(([limit, max]) => [limit, max * 2]));
    outcome = await settle(await restore(outcome.state.toString()), { ...options, limits });
    checkBooks(books, limits, outcome, `seed ${seed}, doubled`);
  }
  assert.deepEqual([...reached].filter(Boolean).sort(), ['costUsd', 'depth', 'tokens', 'toolCalls', 'totalTurns']);
});

test('a deadline settles a tree in which models and tools hang', async () => {
  const trees = Array.from({ length: 40 }, (_, seed) => grow(seed, { hangs: 0.3, greed: 0 }));
  const limitOf = (seed) => (seed % 2 ? 'durationMs' : 'idleMs');
  const outcomes = await Promise.all(
    trees.map(({ settle }, seed) => settle(undefined, { limits: { [limitOf(seed)]: 2500 } })),
  );
  const hung = [...trees.keys()].filter((seed) => trees[seed].books.hung);
  assert.ok(hung.length > 20);
  for (const seed of hung) assert.equal(outcomes[seed].report.limit, limitOf(seed), `seed ${seed}`);
});
