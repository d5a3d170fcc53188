// Work that never waits for anything. If it kept to the microtask queue, no timer could ever stop it.
import assert from 'node:assert/strict';
import { Agent, run } from 'flyball';
import { goal, graph, loop } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { functionCall, ScriptedModel } from 'flyball/testing';
import { call, delta, fail } from '../js/support/chat.mjs';
import { agentOf, greeter, hello, toolOf } from './support/instant.mjs';
import { scene } from './support/scene.mjs';

const NEVER = 1e9;
const count = toolOf('count', () => 'Again.');
const runaway = agentOf(() => call('count'), count);
const on = (model) => new Agent({ name: 'Runaway', model, tools: [count] });

function* forever(piece) {
  for (;;) yield piece;
}
async function* getStreamedResponse() {
  yield* forever({ type: 'model', event: {} });
}
function pingPong() {
  const [ping, pong] = ['Pong', 'Ping'].map((name) => agentOf(() => call(`transfer_to_${name}`)));
  Object.assign(ping, { name: 'Ping', handoffs: [pong] });
  Object.assign(pong, { name: 'Pong', handoffs: [ping] });
  return ping;
}
const retry = { maxRetries: NEVER, policy: () => ({ retry: true, delayMs: 0 }) };
const spinner = graph({ start: 'spin', nodes: { spin: () => ({}) }, edges: { spin: 'spin' } });

const ENDLESS = {
  'tool calls': (options) => run(runaway, 'Go', options),
  'streamed tool calls': (options) => run(runaway, 'Go', { ...options, stream: true }),
  'a scripted model': (options) => run(on(ScriptedModel.repeating([functionCall('count')])), 'Go', options),
  'a journal': (options) => run(runaway, 'Go', { ...options, store: memoryStore(), runId: crypto.randomUUID() }),
  handoffs: (options) => run(pingPong(), 'Go', options),
  retries: (options) => run(agentOf(() => fail(503, 'Busy')).clone({ modelSettings: { retry } }), 'Go', options),
  'one reply': (options) =>
    run(
      agentOf(() => () => ({ chunks: forever(delta({ content: 'x' })) })),
      'Go',
      { ...options, stream: true },
    ),
  "one reply of a model object's": (options) =>
    run(on({ getResponse() {}, getStreamedResponse }), 'Go', { ...options, stream: true }),
  'a graph': (options) => spinner.run({}, { ...options, recursionLimit: NEVER }),
  'a loop': (options) => loop([greeter], 'Go', { ...options, maxIterations: NEVER }),
  'a goal': (options) => goal(greeter, 'Go', { ...options, judge: () => false, maxContinuations: NEVER }),
};

async function reportOf(start, options) {
  const limits = { totalTurns: null, ...options.limits };
  try {
    const result = await start({ ...options, limits, maxTurns: null });
    if (result.completed) for await (const _event of result);
    return result.report;
  } catch (error) {
    return error.report ?? assert.fail(error);
  }
}

for (const [what, start] of Object.entries(ENDLESS)) {
  scene(`timers, an abort and a deadline all get through ${what} without end`, {}, async () => {
    await hello();
    const controller = new AbortController();
    let ticks = 0;
    const timer = setInterval(() => ++ticks === 5 && controller.abort(), 10);
    const { reason } = await reportOf(start, { signal: controller.signal });
    clearInterval(timer);
    assert.equal(reason, 'aborted');
    assert.equal((await reportOf(start, { limits: { durationMs: 50 } })).limit, 'durationMs');
  });
}
