import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { setImmediate as idle } from 'node:timers/promises';
import { run } from 'flyball';
import { agentOn, never, spyTool } from './support/agents.mjs';
import { call, calls, fail, partial, say, scriptedChat, servedChat, silence } from './support/chat.mjs';
import { statuses, testBothWays } from './support/runs.mjs';

function assertAborted({ result, error, report }, { stream }, signal) {
  assert.equal(report.reason, 'aborted');
  if (stream) assert.deepEqual([error, result.cancelled, result.finalOutput], [undefined, true, undefined]);
  else assert.deepEqual([error.name, error.cause], [signal.reason.name ?? 'AbortError', signal.reason]);
}

function abortedAt(moment, reason) {
  const controller = new AbortController();
  moment.then(() => controller.abort(reason));
  return controller.signal;
}

/** A reply, and a signal that aborts once the server has been asked for it. */
function abortingOn(reply) {
  const controller = new AbortController();
  const aborting = (...request) => {
    setImmediate(() => controller.abort());
    return reply(...request);
  };
  return [aborting, controller.signal];
}

testBothWays('a signal that has already fired allows no call', async (exitOf, t) => {
  const [server, signal] = [scriptedChat([say('Hello')]), AbortSignal.abort()];
  assertAborted(await exitOf(agentOn(server), 'Hi', { signal }), t, signal);
  assert.equal(server.requests.length, 0);
});

testBothWays('an abort closes the connection to the model', async (exitOf, t) => {
  const [reply, signal] = abortingOn(silence);
  const server = await servedChat(t, [reply]);
  const exit = await exitOf(agentOn(server), 'Hi', { signal });
  assertAborted(exit, t, signal);
  assert.ok(exit.report.usage.estimated && exit.report.usage.inputTokens > 0);
  await server.closed[0];
});

testBothWays('an abort ends the wait before a retry', async (exitOf, t) => {
  const [reply, signal] = abortingOn(fail(429, 'Slow down', { 'retry-after': '59' }));
  const server = scriptedChat([reply, say('Hello')]);
  assertAborted(await exitOf(agentOn(server), 'Hi', { signal }), t, signal);
  assert.equal(server.requests.length, 1);
});

testBothWays(
  'an abort does not wait for a tool, and tells finished calls from cut and unstarted',
  async (exitOf, t) => {
    const tools = [spyTool('read'), spyTool('pay', never), spyTool('mail')];
    const signal = abortedAt(tools[1].started);
    const agent = agentOn(scriptedChat([calls([['read'], ['pay'], ['mail']])]), tools);
    const exit = await exitOf(agent, 'Go', { signal, toolExecution: { maxFunctionToolConcurrency: 1 } });
    assertAborted(exit, t, signal);
    assert.deepEqual(statuses(exit.report), ['ok', 'unknown', 'not_run']);
    assert.equal(tools[1].seen[0].details.signal.reason, signal.reason);
    assert.equal(tools[2].seen.length, 0);
  },
);

testBothWays('the error is named as the reason, whatever that is', async (exitOf, t) => {
  for (const reason of [new DOMException('Too slow', 'TimeoutError'), new RangeError('Gone'), 'closed']) {
    const pay = spyTool('pay', never);
    const signal = abortedAt(pay.started, reason);
    assertAborted(await exitOf(agentOn(scriptedChat([call('pay')]), [pay]), 'Go', { signal }), t, signal);
  }
});

testBothWays('an abort is not caught as a tool error or by a handler', async (exitOf, t) => {
  const obey = (_args, _context, { signal }) =>
    new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const caught = t.mock.fn(() => 'Carry on');
  const pay = spyTool('pay', obey, { errorFunction: caught });
  const [server, signal] = [scriptedChat([call('pay'), say('Done')]), abortedAt(pay.started)];
  assertAborted(await exitOf(agentOn(server, [pay]), 'Go', { signal, errorHandlers: { default: caught } }), t, signal);
  await idle();
  assert.deepEqual([caught.mock.callCount(), server.requests.length], [0, 1]);
});

testBothWays('an abort reaches a tool two runs down', async (exitOf, t) => {
  const pay = spyTool('pay', never);
  const inner = agentOn(scriptedChat([call('pay')]), [pay], { name: 'Inner' });
  const delegate = spyTool('delegate', (_args, _context, details) => run(inner, 'Pay', { details }));
  const middle = agentOn(scriptedChat([call('delegate')]), [delegate], { name: 'Middle' });
  const asTool = middle.asTool({ toolName: 'middle', toolDescription: 'Delegates' });
  const signal = abortedAt(pay.started);
  const exit = await exitOf(agentOn(scriptedChat([call('middle', { input: 'Go' })]), [asTool]), 'Go', { signal });
  assertAborted(exit, t, signal);
  assert.equal(pay.seen[0].details.signal.aborted, true);
  assert.equal(exit.report.effects.find((effect) => effect.tool === 'pay').status, 'unknown');
});

testBothWays('a tool that aborts the run keeps the later calls of its turn from starting', async (exitOf, t) => {
  const controller = new AbortController();
  const [quit, pay] = [spyTool('quit', () => controller.abort()), spyTool('pay')];
  const agent = agentOn(scriptedChat([calls([['quit'], ['pay']])]), [quit, pay]);
  assertAborted(await exitOf(agent, 'Go', { signal: controller.signal }), t, controller.signal);
  assert.equal(pay.seen.length, 0);
});

testBothWays('listeners do not pile up on a long-lived signal', async (exitOf) => {
  const { signal } = new AbortController();
  for (const reply of [say('Hello'), call('search'), fail(400, 'No')]) {
    await exitOf(agentOn(scriptedChat([reply]), [spyTool('search')]), 'Hi', { signal, maxTurns: 1 });
  }
  assert.equal(getEventListeners(signal, 'abort').length, 0);
});

test('runs that share a signal share one listener, and all that still go on hear it', async () => {
  const controller = new AbortController();
  const start = (reply) => run(agentOn(scriptedChat([reply])), 'Hi', { signal: controller.signal });
  const waiting = Array.from({ length: 30 }, () => start(silence).catch(({ name }) => name));
  await start(say('Hello'));
  assert.equal(getEventListeners(controller.signal, 'abort').length, 1);
  controller.abort();
  assert.deepEqual(await Promise.all(waiting), Array(30).fill('AbortError'));
  assert.equal(getEventListeners(controller.signal, 'abort').length, 0);
});

const LEAVINGS = {
  'an abort': async (result, controller) => {
    for await (const _text of result.toTextStream()) controller.abort();
  },
  'a break': async (result) => {
    for await (const event of result) if (event.data?.type === 'output_text_delta') break;
  },
  'a cancelled reader': async (result) => {
    const reader = result.toTextStream().getReader();
    await reader.read();
    await reader.cancel();
  },
};

for (const [how, leave] of Object.entries(LEAVINGS)) {
  test(`after ${how}, a stream keeps its text and an estimate of what it cost`, async (t) => {
    const server = await servedChat(t, [partial('The order left Oslo on', 'hang')]);
    const controller = new AbortController();
    const result = await run(agentOn(server), 'Where is it?', { stream: true, signal: controller.signal });
    await leave(result, controller);
    assert.deepEqual([result.cancelled, result.finalOutput, result.report.reason], [true, undefined, 'aborted']);
    const { status, content } = result.history.at(-1);
    assert.deepEqual([status, content[0].text], ['incomplete', 'The order left Oslo on']);
    const { inputTokens, outputTokens, estimated } = result.report.usage;
    assert.ok(inputTokens > 0 && outputTokens > 0 && estimated);
    await result.completed;
    await server.closed[0];
  });
}

testBothWays('a sibling that an abort keeps from starting has not run, and runs on resuming', async (exitOf) => {
  const controller = new AbortController();
  const [stop, pay] = [spyTool('stop', () => controller.abort()), spyTool('pay')];
  const agent = agentOn(scriptedChat([calls([['stop'], ['pay']]), say('Done')]), [stop, pay]);
  const { report, state } = await exitOf(agent, 'Go', { signal: controller.signal });
  assert.deepEqual([statuses(report), pay.seen.length], [['unknown', 'not_run'], 0]);
  assert.deepEqual([statuses((await exitOf(agent, state)).report), pay.seen.length], [['unknown', 'ok'], 1]);
});

testBothWays("a call that a sibling's failure keeps from starting has not run", async (exitOf) => {
  const pay = spyTool('pay');
  const parameters = { type: 'object', properties: {}, required: ['id'] };
  const strict = spyTool('strict', undefined, { parameters, errorFunction: null });
  const { report } = await exitOf(agentOn(scriptedChat([calls([['pay'], ['strict']])]), [pay, strict]), 'Go');
  assert.deepEqual([report.reason, statuses(report), pay.seen.length], ['error', ['not_run', 'not_run'], 0]);
});
