import assert from 'node:assert/strict';
import { setImmediate as idle, setTimeout as sleep } from 'node:timers/promises';
import { CallbackTimeoutError, ModelTimeoutError, ToolTimeoutError } from 'flyball';
import { agentOn, never, spyTool } from './support/agents.mjs';
import { call, calls, partial, say, scriptedChat, servedChat, silence, toolResults } from './support/chat.mjs';
import { statuses, testBothWays } from './support/runs.mjs';

const MINUTE = 60_000;

testBothWays('a tool that ignores its signal times out, and the run goes on', async (exitOf) => {
  const server = scriptedChat([calls([['pay'], ['log']]), say('It may have gone through.')]);
  const [pay, log] = [spyTool('pay', never, { timeoutMs: 250 }), spyTool('log')];
  const { result, report } = await exitOf(agentOn(server, [pay, log]), 'Pay');
  assert.equal(result.finalOutput, 'It may have gone through.');
  assert.match(toolResults(server.requests[1])[0], /timed out after 250ms.*may have acted/);
  assert.ok(pay.seen[0].details.signal.reason instanceof ToolTimeoutError);
  assert.equal(log.seen[0].details.signal.aborted, false);
  assert.deepEqual(statuses(report), ['unknown', 'ok']);
  assert.match(report.lastToolError, /pay.*timed out/);
});

testBothWays('a tool that obeys its signal is still of unknown outcome, not failed', async (exitOf) => {
  const pay = spyTool('pay', (_args, _context, { signal }) => sleep(MINUTE, 'paid', { signal }), { timeoutMs: 5 });
  const { report } = await exitOf(agentOn(scriptedChat([call('pay'), say('Unsure.')]), [pay]), 'Pay');
  assert.deepEqual(statuses(report), ['unknown']);
});

testBothWays("'raise_exception' ends the run, and aborts the other calls of the turn", async (exitOf) => {
  const pay = spyTool('pay', never, { timeoutMs: 250, timeoutBehavior: 'raise_exception' });
  const log = spyTool('log', never);
  const { error, report } = await exitOf(agentOn(scriptedChat([calls([['pay'], ['log']])]), [pay, log]), 'Pay');
  assert.ok(error instanceof ToolTimeoutError);
  assert.deepEqual([error.message, error.toolName, error.timeoutMs], ["Tool 'pay' timed out after 250ms.", 'pay', 250]);
  assert.deepEqual(statuses(report), ['unknown', 'unknown']);
  assert.equal(log.seen[0].details.signal.aborted, true);
});

testBothWays('what a tool does after its timeout changes nothing and is no unhandled rejection', async (exitOf) => {
  const late = [];
  const pay = spyTool('pay', () => new Promise((resolve, reject) => late.push({ resolve, reject })), {
    timeoutMs: 100,
  });
  const script = [calls([1, 2].map((id) => ['pay', { id }])), say('Unsure.')];
  const { state } = await exitOf(agentOn(scriptedChat(script), [pay]), 'Pay');
  const before = state.toString();
  late[0].resolve('paid');
  late[1].reject(new Error('Too late'));
  await idle();
  assert.equal(state.toString(), before);
});

testBothWays('a server that never answers is a ModelTimeoutError, and its request is aborted', async (exitOf) => {
  const server = scriptedChat([silence]);
  const { error, report } = await exitOf(agentOn(server, [], { modelSettings: { timeoutMs: 30 } }), 'Hi');
  assert.ok(error instanceof ModelTimeoutError);
  assert.deepEqual([error.message, error.timeoutMs], ['Model call timed out after 30ms.', 30]);
  assert.deepEqual([report.reason, server.requests.length, server.signals[0].aborted], ['error', 1, true]);
});

testBothWays('a reply that stalls times out, and its connection is closed', async (exitOf, t) => {
  const server = await servedChat(t, [partial('So far', 'hang')]);
  const { error, state } = await exitOf(agentOn(server, [], { modelSettings: { stallTimeoutMs: 2000 } }), 'Hi');
  assert.ok(error instanceof ModelTimeoutError);
  assert.match(error.message, /without a byte/);
  await server.closed[0];
  if (t.stream) assert.equal(state.history.at(-1).content[0].text, 'So far');
});

/** Starts a run on a clock that only `pass` moves. */
async function onFakeClock(t, start) {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const clock = {
    async pass(ms) {
      t.mock.timers.tick(ms);
      for (let turn = 0; turn < 5; turn++) await idle();
    },
  };
  start().then((exit) => Object.assign(clock, { exit }));
  return clock;
}

/** Sees that the run is still going half a minute before `span`, and gives its exit half a minute after. */
async function exitAfter(clock, span) {
  await clock.pass(0);
  await clock.pass(span - MINUTE / 2);
  assert.equal(clock.exit, undefined);
  // In steps, since a timer that fires may set another.
  for (let step = 0; step < 6; step++) await clock.pass(MINUTE / 6);
  return clock.exit;
}

testBothWays('a tool has 5 minutes by default', async (exitOf, t) => {
  const [server, pay] = [scriptedChat([call('pay'), say('Unsure.')]), spyTool('pay', never)];
  const clock = await onFakeClock(t, () => exitOf(agentOn(server, [pay]), 'Pay'));
  await pay.started;
  const { report } = await exitAfter(clock, 5 * MINUTE);
  assert.match(report.lastToolError, /timed out after 300000ms/);
});

testBothWays('a model has 5 minutes without a byte by default', async (exitOf, t) => {
  const clock = await onFakeClock(t, () => exitOf(agentOn(scriptedChat([partial('So', 'hang')])), 'Hi'));
  const { error } = await exitAfter(clock, 5 * MINUTE);
  assert.equal(error.message, 'Model call timed out after 300000ms without a byte.');
});

testBothWays('a model has 10 minutes in all by default', async (exitOf, t) => {
  const agent = agentOn(scriptedChat([silence]), [], { modelSettings: { stallTimeoutMs: 60 * MINUTE } });
  const { error } = await exitAfter(await onFakeClock(t, () => exitOf(agent, 'Hi')), 10 * MINUTE);
  assert.equal(error.message, 'Model call timed out after 600000ms.');
});

testBothWays('any other callback has 10 minutes', async (exitOf, t) => {
  const agent = agentOn(scriptedChat([]), [], { instructions: never });
  const { error } = await exitAfter(await onFakeClock(t, () => exitOf(agent, 'Hi')), 10 * MINUTE);
  assert.ok(error instanceof CallbackTimeoutError);
});

const PAYMENTS = {
  'at once': () => 'paid',
  'by a promise': async () => 'paid',
  'after a timer': () => sleep(1, 'paid'),
};

for (const [when, pay] of Object.entries(PAYMENTS)) {
  testBothWays(`a tool that answers ${when} is not timed out by a sibling that blocks`, async (exitOf) => {
    const block = spyTool('block', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400));
    const tools = [block, spyTool('pay', pay, { timeoutMs: 300 })];
    for (const names of ['block pay pay', 'pay block pay']) {
      const server = scriptedChat([calls(names.split(' ').map((name, id) => [name, { id }])), say('Done')]);
      assert.deepEqual(statuses((await exitOf(agentOn(server, tools), 'Pay')).report), ['ok', 'ok', 'ok']);
    }
  });
}
