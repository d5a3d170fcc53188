import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { MemorySession, NOT_RUN, RunState } from 'flyball';
import { z } from 'zod';
import { agentOn, never, spyTool } from './support/agents.mjs';
import { call, calls, fail, say, scriptedChat, toolResults } from './support/chat.mjs';
import { statuses, testBothWays } from './support/runs.mjs';

const first = call('refund', '{"order":7,"cents":100}');
const sameReworded = call('refund', '{ "cents": 1e2, "order": 7 }');

/** A refund whose first execution hangs. */
function hangingOnce(options) {
  const refund = spyTool('refund', () => (refund.seen.length === 1 ? never() : 'refunded'), options);
  return refund;
}

async function askedTwice(exitOf, options, second = sameReworded) {
  const [server, refund] = [scriptedChat([first, second, say('Done')]), hangingOnce({ timeoutMs: 100, ...options })];
  const { report } = await exitOf(agentOn(server, [refund]), 'Refund 7');
  const keys = refund.seen.map(({ details }) => details.idempotencyKey);
  return { keys, outcomes: statuses(report), told: toolResults(server.requests[2])[1] };
}

testBothWays('a call that timed out is not run again, however its arguments are written', async (exitOf) => {
  const { keys, outcomes, told } = await askedTwice(exitOf);
  assert.deepEqual([keys.length, outcomes], [1, ['unknown', 'not_run']]);
  assert.match(told, /was not run again.*may have acted/);
});

testBothWays('a call with other arguments runs, under a key of its own', async (exitOf) => {
  const { keys, outcomes } = await askedTwice(exitOf, {}, call('refund', { order: 8, cents: 100 }));
  assert.deepEqual([new Set(keys).size, outcomes], [2, ['unknown', 'ok']]);
});

testBothWays('an idempotent tool runs again, under the same key', async (exitOf) => {
  const { keys, told } = await askedTwice(exitOf, { idempotent: true });
  assert.deepEqual([keys, told], [[keys[0], keys[0]], 'refunded']);
});

testBothWays('reconcile gives the result of a call that did act', async (exitOf) => {
  const reconcile = ({ order }, { idempotencyKey }) => `${order} was refunded under ${idempotencyKey}`;
  const { keys, outcomes, told } = await askedTwice(exitOf, { reconcile });
  assert.deepEqual([keys.length, outcomes, told], [1, ['ok', 'not_run'], `7 was refunded under ${keys[0]}`]);
});

testBothWays('reconcile lets a call that surely did not act run again', async (exitOf) => {
  const { keys, outcomes } = await askedTwice(exitOf, { reconcile: () => NOT_RUN });
  assert.deepEqual(keys, [keys[0], keys[0]]);
  assert.deepEqual(outcomes, ['not_run', 'ok']);
});

testBothWays('a reconcile that cannot tell, throws or hangs leaves the outcome unknown', async (exitOf) => {
  for (const reconcile of [() => undefined, () => null, () => false, () => Promise.reject(new Error('Down')), never]) {
    const { keys, outcomes } = await askedTwice(exitOf, { reconcile });
    assert.deepEqual([keys.length, outcomes], [1, ['unknown', 'not_run']]);
  }
});

testBothWays('a call that threw is known to have failed, so it may be tried again', async (exitOf) => {
  const refund = spyTool('refund', () => (refund.seen.length === 1 ? Promise.reject(new Error('Busy')) : 'refunded'));
  const { report } = await exitOf(agentOn(scriptedChat([first, first, say('Done')]), [refund]), 'Refund 7');
  assert.deepEqual([statuses(report), report.toolErrors], [['error', 'ok'], 1]);
  assert.match(report.lastToolError, /refund.*Busy/);
});

async function abortedThenResumed(exitOf, script, options) {
  const refund = hangingOnce(options);
  const agent = agentOn(scriptedChat(script), [refund]);
  const controller = new AbortController();
  refund.started.then(() => controller.abort());
  const { state } = await exitOf(agent, 'Refund 7', { signal: controller.signal });
  const { report } = await exitOf(agent, await RunState.fromString(agent, state.toString()));
  assert.equal(report.reason, 'completed');
  return { keys: refund.seen.map(({ details }) => details.idempotencyKey), outcomes: statuses(report) };
}

testBothWays('an aborted call is not run again by a resumption, or when the model asks again', async (exitOf) => {
  const { keys, outcomes } = await abortedThenResumed(exitOf, [first, sameReworded, say('Done')]);
  assert.deepEqual([keys.length, outcomes], [1, ['unknown', 'not_run']]);
});

testBothWays('a resumption runs an aborted idempotent call again, under the same key', async (exitOf) => {
  const { keys, outcomes } = await abortedThenResumed(exitOf, [first, say('Done')], { idempotent: true });
  assert.deepEqual([keys, outcomes], [[keys[0], keys[0]], ['ok']]);
});

testBothWays('a resumption reconciles an aborted call', async (exitOf) => {
  const { keys, outcomes } = await abortedThenResumed(exitOf, [first, say('Done')], { reconcile: () => 'refunded' });
  assert.deepEqual([keys.length, outcomes], [1, ['ok']]);
});

testBothWays('two like calls that were cut together each keep their own outcome and key', async (exitOf) => {
  const resumed = async (options) => {
    const controller = new AbortController();
    const refund = spyTool('refund', () => (refund.seen.length > 2 ? 'refunded' : never()), options);
    refund.started.then(() => setImmediate(() => controller.abort()));
    const agent = agentOn(scriptedChat([calls([['refund'], ['refund']]), say('Done')]), [refund]);
    const { state } = await exitOf(agent, 'Refund twice', { signal: controller.signal });
    const { report } = await exitOf(agent, state);
    return { outcomes: statuses(report), keys: refund.seen.map(({ details }) => details.idempotencyKey) };
  };
  assert.deepEqual((await resumed()).outcomes, ['unknown', 'unknown']);
  const { keys } = await resumed({ idempotent: true });
  assert.deepEqual([new Set(keys).size, keys.slice(2)], [2, keys.slice(0, 2)]);
});

testBothWays('a repeat of two like calls runs only if reconcile clears each of them', async (exitOf) => {
  for (const [verdicts, outcomes] of [
    [[undefined, NOT_RUN], 'unknown unknown not_run'],
    [[NOT_RUN, undefined], 'unknown unknown not_run'],
    [['refunded', NOT_RUN], 'ok unknown not_run'],
    [[NOT_RUN, NOT_RUN], 'not_run not_run ok'],
  ]) {
    const reconcile = (_args, { idempotencyKey }) =>
      verdicts[refund.seen.findIndex(({ details }) => details.idempotencyKey === idempotencyKey)];
    const options = { timeoutMs: 50, reconcile };
    const refund = spyTool('refund', () => (refund.seen.length > 2 ? 'refunded' : never()), options);
    const server = scriptedChat([calls([['refund'], ['refund']]), calls([['refund']]), say('Done')]);
    const { report } = await exitOf(agentOn(server, [refund]), 'Refund twice');
    assert.equal(statuses(report).join(' '), outcomes);
  }
});

testBothWays('a cut call that reconcile clears leaves its twin in doubt', async (exitOf) => {
  for (const cleared of [0, 1]) {
    const controller = new AbortController();
    const reconcile = async (_args, { idempotencyKey }) => {
      if (idempotencyKey === refund.seen[cleared].details.idempotencyKey) return NOT_RUN;
    };
    const refund = spyTool('refund', () => (refund.seen.length > 2 ? 'refunded' : never()), { reconcile });
    refund.started.then(() => setImmediate(() => controller.abort()));
    const agent = agentOn(scriptedChat([calls([['refund'], ['refund']]), calls([['refund']]), say('Done')]), [refund]);
    const { state } = await exitOf(agent, 'Refund twice', { signal: controller.signal });
    const { report } = await exitOf(agent, state);
    assert.deepEqual(statuses(report), ['unknown', 'unknown', 'not_run'].with(cleared, 'ok'));
  }
});

testBothWays('a session keeps the completed calls of a run that fails', async (exitOf) => {
  for (const maxTurns of [1, 2]) {
    const session = new MemorySession();
    const agent = agentOn(scriptedChat([first, fail(400, 'No')]), [spyTool('refund')]);
    assert.ok((await exitOf(agent, 'Refund 7', { session, maxTurns })).error);
    const types = (await session.getItems()).map((item) => item.type);
    assert.deepEqual(types, ['message', 'function_call', 'function_call_result']);
  }
});

testBothWays('a wrap-up that is cut off does not make an unknown call pass for one that never ran', async (exitOf) => {
  const refund = hangingOnce();
  const agent = agentOn(scriptedChat([first, say('So f', 'length'), first, say('Done')]), [refund]);
  const { state } = await exitOf(agent, 'Refund 7', { wrapUp: true, limits: { idleMs: 500 } });
  const { report } = await exitOf(agent, state, { limits: { idleMs: 60_000 } });
  assert.deepEqual([refund.seen.length, statuses(report)], [1, ['unknown', 'not_run']]);
});

testBothWays('nobody is asked to approve a call that repeats an unknown one and will not run', async (exitOf) => {
  for (const reconcile of [undefined, () => undefined, () => 'It was refunded.']) {
    const refund = hangingOnce({ timeoutMs: 100, needsApproval: true, reconcile });
    const agent = agentOn(scriptedChat([first, first, say('Done')]), [refund]);
    const { state } = await exitOf(agent, 'Refund 7');
    state.approve(state.getInterruptions()[0]);
    const { report } = await exitOf(agent, state);
    assert.deepEqual([report.reason, refund.seen.length], ['completed', 1]);
  }
});

testBothWays('a repeat that reconcile lets run needs its own approval, and keeps the key', async (exitOf) => {
  const refund = hangingOnce({ timeoutMs: 100, needsApproval: true, reconcile: () => NOT_RUN });
  const agent = agentOn(scriptedChat([first, first, say('Done')]), [refund]);
  const { state } = await exitOf(agent, 'Refund 7');
  for (const ran of [0, 1]) {
    assert.equal(refund.seen.length, ran);
    state.approve(state.getInterruptions()[0]);
    await exitOf(agent, state);
  }
  const keys = refund.seen.map(({ details }) => details.idempotencyKey);
  assert.deepEqual(keys, [keys[0], keys[0]]);
});

testBothWays('an agent that pauses at an approval or a limit leaves nothing unknown', async (exitOf) => {
  for (const [needsApproval, limits] of [[true], [false, { toolCalls: 1 }]]) {
    const inner = agentOn(scriptedChat([first]), [spyTool('refund', undefined, { needsApproval })]);
    const outer = agentOn(scriptedChat([call('desk', { input: 'Refund 7' })]), [inner.asTool({ toolName: 'desk' })]);
    const { report, state } = await exitOf(outer, 'Refund 7', { limits });
    for (const each of [report, state.report]) assert.deepEqual(statuses(each), ['not_run', 'not_run']);
  }
});

testBothWays('a like call is a new one once a cut call has got its result', async (exitOf) => {
  const script = [first, first, say('Done')];
  for (const options of [{ idempotent: true }, { reconcile: () => 'refunded' }]) {
    const { keys, outcomes } = await abortedThenResumed(exitOf, script, options);
    assert.deepEqual([new Set(keys).size, outcomes], [2, ['ok', 'ok']]);
  }
});

testBothWays('a late verdict of reconcile does not undo a call that has run again since', async (exitOf) => {
  const controller = new AbortController();
  let asked = 0;
  const refund = hangingOnce({ reconcile: () => (asked++ ? sleep(30, NOT_RUN) : NOT_RUN) });
  refund.started.then(() => controller.abort());
  const agent = agentOn(scriptedChat([calls([['refund'], ['refund']]), say('Done')]), [refund]);
  const inTurn = { signal: controller.signal, toolExecution: { maxFunctionToolConcurrency: 1 } };
  const { state } = await exitOf(agent, 'Refund twice', inTurn);
  const { report } = await exitOf(agent, state);
  assert.deepEqual([asked, refund.seen.length, statuses(report)], [2, 3, ['ok', 'ok']]);
});

const LENIENT = z.object({
  order: z.coerce.number(),
  cents: z.number().default(100),
  note: z.string().optional(),
});
const READ_ALIKE = {
  'a null for an optional member': '{"order":7,"cents":100,"note":null}',
  'a member that the schema drops': '{"order":7,"cents":100,"retry":true}',
  'a default that is left out': '{"order":7}',
  'a number as text': '{"order":"7","cents":100}',
  'a member given twice': '{"order":8,"order":7,"cents":100}',
};

for (const [difference, args] of Object.entries(READ_ALIKE)) {
  testBothWays(`a call that differs from an unknown one by ${difference} is a repeat`, async (exitOf) => {
    const options = { parameters: LENIENT, strict: true };
    const refused = await askedTwice(exitOf, options, call('refund', args));
    assert.deepEqual([refused.keys.length, refused.outcomes], [1, ['unknown', 'not_run']]);
    const { keys } = await askedTwice(exitOf, { ...options, idempotent: true }, call('refund', args));
    assert.deepEqual(keys, [keys[0], keys[0]]);
  });
}

testBothWays('such a repeat is found if the schema makes a BigInt', async (exitOf) => {
  const parameters = z.object({ order: z.number(), cents: z.number().transform(BigInt) });
  const { outcomes } = await askedTwice(exitOf, { parameters }, call('refund', { order: 7, cents: 100, retry: true }));
  assert.deepEqual(outcomes, ['unknown', 'not_run']);
});

testBothWays('such a repeat is found in a state from text too', async (exitOf) => {
  const controller = new AbortController();
  const refund = spyTool('refund', () => controller.abort(), { parameters: LENIENT, strict: true });
  const agent = agentOn(scriptedChat([first, call('refund', { order: 7 }), say('Done')]), [refund]);
  const { state } = await exitOf(agent, 'Refund 7', { signal: controller.signal });
  const { report } = await exitOf(agent, await RunState.fromString(agent, state.toString()));
  assert.deepEqual([refund.seen.length, statuses(report)], [1, ['unknown', 'not_run']]);
});

testBothWays('calls that differ only in what JSON does not show are not taken for repeats', async (exitOf) => {
  const hidden = (order) => ({ order, toJSON: () => 'hidden' });
  const signed = (order) => (order - 7.5) * Infinity;
  for (const wrap of [(order) => new Set([order]), (order) => () => order, BigInt, Symbol, hidden, signed]) {
    const parameters = z.object({ order: z.number().transform(wrap), cents: z.number() });
    const { outcomes } = await askedTwice(exitOf, { parameters }, call('refund', { order: 8, cents: 100 }));
    assert.deepEqual(outcomes, ['unknown', 'ok']);
  }
});

testBothWays('a result that is there is kept when the next tool of the turn ends the run', async (exitOf) => {
  const controller = new AbortController();
  const endings = { error: assert.fail, unknown: () => controller.abort() };
  for (const [status, end] of Object.entries(endings)) {
    const tools = [spyTool('pay', () => 'receipt 7'), spyTool('end', () => end(), { errorFunction: null })];
    const agent = agentOn(scriptedChat([calls([['pay'], ['end']])]), tools);
    const { report, state } = await exitOf(agent, 'Pay', { signal: controller.signal });
    assert.deepEqual([statuses(report), state.history.at(-2).output.text], [['ok', status], 'receipt 7']);
  }
});

testBothWays('a repeat that waits its turn behind the call that times out is found', async (exitOf) => {
  const refund = hangingOnce({ parameters: LENIENT, timeoutMs: 100 });
  const orders = [{ order: 7 }, { order: '7' }, { order: 8 }];
  const server = scriptedChat([calls(orders.map((args) => ['refund', args])), say('Done')]);
  const toolExecution = { maxFunctionToolConcurrency: 1 };
  const { report } = await exitOf(agentOn(server, [refund]), 'Refund', { toolExecution });
  assert.deepEqual(statuses(report), ['unknown', 'not_run', 'ok']);
});

testBothWays("another agent's tool of the same name neither hides a repeat nor is taken for one", async (exitOf) => {
  const ownRefund = spyTool('refund', undefined, { parameters: z.object({ order: z.number() }) });
  const helper = agentOn(scriptedChat([call('refund', { order: 7 }), say('Noted')]), [ownRefund], { name: 'Helper' });
  const refund = hangingOnce({ parameters: LENIENT, timeoutMs: 100 });
  const server = scriptedChat([first, call('Helper', { input: 'Note it' }), call('refund', { order: 7 }), say('Done')]);
  await exitOf(agentOn(server, [refund, helper.asTool()]), 'Refund 7');
  assert.deepEqual([refund.seen.length, ownRefund.seen.length], [1, 1]);
});

testBothWays(
  'a tool that two agents share does not repeat for one what it may have done for the other',
  async (exitOf) => {
    const refund = hangingOnce({ parameters: LENIENT, timeoutMs: 100 });
    const helper = agentOn(scriptedChat([call('refund', { order: 7 }), say('Unsure')]), [refund], { name: 'Helper' });
    const server = scriptedChat([first, call('Helper', { input: 'Try again' }), say('Done')]);
    const { report } = await exitOf(agentOn(server, [refund, helper.asTool()]), 'Refund 7');
    assert.deepEqual([refund.seen.length, statuses(report)], [1, ['unknown', 'ok', 'not_run']]);
  },
);

testBothWays('a new call is checked by its schema once, though an earlier one is in doubt', async (exitOf) => {
  const checked = [];
  const parameters = LENIENT.refine(({ order }) => checked.push(order));
  await askedTwice(exitOf, { parameters }, call('refund', { order: 8 }));
  assert.deepEqual(checked, [7, 7, 8]);
});

testBothWays('a call that an observer still holds back at an abort has not run', async (exitOf) => {
  const [controller, pay] = [new AbortController(), spyTool('pay')];
  const around = async (step, work) => {
    if (step.kind === 'tool') await sleep(1).then(() => controller.abort());
    await work();
  };
  const options = { signal: controller.signal, observers: [{ around }] };
  const { report } = await exitOf(agentOn(scriptedChat([call('pay')]), [pay]), 'Pay', options);
  assert.deepEqual([pay.seen, statuses(report)], [[], ['not_run']]);
});
