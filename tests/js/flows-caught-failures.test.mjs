// A node that caught a run's failure takes the same way when it starts again.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ModelProviderError, openaiChat, ToolCallError } from 'flyball';
import { memoryStore } from 'flyball/stores';
import { agentThat, call, callsOf, never, pause, say, spyTool, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';
import { approved, oneNode } from './support/flows.mjs';

/** Uses `work` once, but its first `failures` model calls fail. */
function flaky(name, work, failures = 1, message = 'down: for now') {
  let left = failures;
  const respond = ({ input }) => {
    if (left-- > 0) throw Object.assign(new RangeError(message), { statusCode: 402 });
    return input.length > 1 ? say('Done') : call(work.name);
  };
  return agentThat(name, respond, { tools: [work] });
}

const approver = () => usesOnce('Approver', spyTool('ask', undefined, { needsApproval: true }));

/** Pauses after `primary` has failed and a backup has used `refund`. Gives what the node caught on each try. */
async function fallBack(refund, primary) {
  const [caught, backup, last] = [[], usesOnce('Backup', refund), approver()];
  const flow = oneNode(async (_state, step) => {
    await primary(step).catch((error) => caught.push(error) && step.run(backup, 'Refund'));
    await step.run(last, 'Tell them');
  });
  const { report } = await flow.run(await approved(await flow.run({})));
  assert.deepEqual([report.reason, refund.seen.length, caught.length], ['completed', 1, 2]);
  return caught;
}

test('a run whose fallback has acted fails again as it did, though it would work now', async () => {
  const refund = spyTool('refund');
  const primary = flaky('Primary', refund);
  const [, { name, message, statusCode, report }] = await fallBack(refund, (step) => step.run(primary, 'Refund'));
  assert.deepEqual([name, message, statusCode, report.reason], ['RangeError', 'down: for now', 402, 'error']);
});

/** As `flaky`, with a built-in model. */
function refusedOnce(work) {
  const tool_calls = [{ id: 'c', type: 'function', function: { name: work.name, arguments: '{"input":"x"}' } }];
  const replies = [
    Response.json({ error: { message: 'No credit' } }, { status: 402 }),
    Response.json({ choices: [{ message: { role: 'assistant', tool_calls }, finish_reason: 'tool_calls' }] }),
  ];
  const model = openaiChat('m', { baseURL: 'http://127.0.0.1:1/v1', fetch: async () => replies.shift() });
  return usesOnce('Primary', work).clone({ model });
}

const STARTS = {
  agent: (agent, step) => step.run(agent, 'Refund'),
  flow: (agent, { details }) => oneNode(async (_, step) => void (await step.run(agent, 'Refund'))).run({}, { details }),
};

for (const [kind, start] of Object.entries(STARTS)) {
  test(`a provider's failure comes back from a nested ${kind} with its class and status`, async () => {
    const refund = spyTool('refund');
    const primary = refusedOnce(refund);
    const [first, again] = await fallBack(refund, (step) => start(primary, step));
    assert.ok(again instanceof ModelProviderError);
    assert.deepEqual([again.status, again.message], [402, first.message]);
  });
}

test('a failure that comes again by itself is the real one', async () => {
  const refund = spyTool('refund');
  const primary = flaky('Primary', refund, Infinity);
  const [, again] = await fallBack(refund, (step) => step.run(primary, 'Refund'));
  assert.ok(again instanceof RangeError);
});

test("a tool's failure comes back with the name and message of its cause", async () => {
  const refund = spyTool('refund');
  const broken = spyTool('look', () => Promise.reject(new TypeError('no such order')), { errorFunction: null });
  const primary = agentThat('Primary', (_, turn) => call(turn ? 'refund' : 'look'), { tools: [broken, refund] });
  const [, again] = await fallBack(refund, (step) => step.run(primary, 'Refund'));
  assert.ok(again instanceof ToolCallError);
  assert.deepEqual([again.error.name, again.error.message], ['TypeError', 'no such order']);
});

test('a run that timed out waits for its timer again', async () => {
  const refund = spyTool('refund');
  let tries = 0;
  const primary = agentThat('Primary', () => (tries > 1 ? call('refund') : never()), { tools: [refund] });
  // Longer than the second for which a resume holds the model's call back.
  const start = (step) => ++tries && step.run(primary, 'Refund', { signal: AbortSignal.timeout(1300) });
  const [, again] = await fallBack(refund, start);
  assert.equal(again.name, 'TimeoutError');
});

test('an abort that does not come again is given after all', async () => {
  const [refund, stop] = [spyTool('refund'), new AbortController()];
  const respond = () => (stop.signal.aborted ? call('refund') : (stop.abort() ?? never()));
  const primary = agentThat('Primary', respond, { tools: [refund] });
  const start = (step) => step.run(primary, 'Refund', stop.signal.aborted ? {} : { signal: stop.signal });
  const [, again] = await fallBack(refund, start);
  assert.equal(again.name, 'AbortError');
});

test('a node that throws before it has come to its fallback does not free the failed run', async () => {
  const refund = spyTool('refund');
  const [primary, backup, last] = [flaky('Primary', refund), usesOnce('Backup', refund), approver()];
  const flowThat = (isExpected) =>
    oneNode(async (_state, step) => {
      await step
        .run(primary, 'Refund')
        .catch((error) => (isExpected(error) ? step.run(backup, 'Refund') : Promise.reject(error)));
      await step.run(last, 'Tell them');
    });
  const byClass = flowThat((error) => error instanceof RangeError);
  const { state } = await failureOf(byClass.run(await approved(await byClass.run({}))));
  const { report } = await flowThat((error) => error.name === 'RangeError').run(state);
  assert.deepEqual([report.reason, refund.seen.length], ['completed', 1]);
});

test('a durable node that retried an agent repeats nothing when it is called again', async () => {
  const refund = spyTool('refund');
  const [agent, last] = [flaky('Refunds', refund), approver()];
  const flow = oneNode(async (_state, step) => {
    await step.run(agent, 'Refund').catch(() => step.run(agent, 'Refund'));
    await step.run(last, 'Tell them');
  });
  const options = { store: memoryStore(), runId: 'refund' };
  for (let calls = 0; calls < 3; calls++) assert.equal((await flow.run({}, options)).interruptions.length, 1);
  assert.deepEqual([refund.seen.length, callsOf(agent)], [1, 4]);
});

test('a resume that a limit stops at once leaves the failed run as it was', async () => {
  const refund = spyTool('refund');
  const [primary, backup, last] = [flaky('Primary', refund), usesOnce('Backup', refund), approver()];
  const flow = oneNode(async (_state, step) => {
    await step.run(primary, 'Refund').catch(() => step.run(backup, 'Refund'));
    await step.run(last, 'Tell them');
  });
  const { state } = await failureOf(flow.run(await approved(await flow.run({})), { limits: { totalTurns: 1 } }));
  const { report } = await flow.run(state, { limits: { totalTurns: null } });
  assert.deepEqual([report.reason, refund.seen.length], ['completed', 1]);
});

test('a nested flow cannot catch the failure that it is to give again', async () => {
  const refund = spyTool('refund');
  const [checker, payer] = [flaky('Checker', spyTool('check')), usesOnce('Payer', refund)];
  let tries = 0;
  const below = oneNode(async (_state, step) => {
    await step.run(checker, 'Check').catch((error) => tries++ || Promise.reject(error));
    await step.run(payer, 'Refund');
  });
  await fallBack(refund, ({ details }) => below.run({}, { details }));
});

test('after a later run has failed the node, only that one is tried again', async () => {
  const [refund, mail] = [spyTool('refund'), spyTool('mail')];
  const [primary, backup, mailer] = [
    flaky('Primary', refund),
    usesOnce('Backup', refund),
    flaky('Mailer', mail, 1, 'busy'),
  ];
  const flow = oneNode(async (_state, step) => {
    await step.run(primary, 'Refund').catch(() => step.run(backup, 'Refund'));
    await step.run(mailer, 'Tell them');
  });
  await flow.run((await failureOf(flow.run({}))).state);
  assert.deepEqual([refund.seen.length, mail.seen.length], [1, 1]);
});

test('a node that throws for the failures that it collected has them tried again', async () => {
  const bill = spyTool('bill');
  const agents = [flaky('First', bill), usesOnce('Second', bill), flaky('Third', bill, Infinity, 'gone')];
  const flow = oneNode(async (_state, step) => {
    let failed = 0;
    for (const agent of agents) await step.run(agent, agent.name).catch(() => failed++);
    if (failed > 1) throw new Error(`${failed} failed`);
  });
  const { report } = await flow.run((await failureOf(flow.run({}))).state);
  assert.deepEqual([report.reason, bill.seen.length], ['completed', 2]);
});

test('a failure is tried again if nothing has acted since', async () => {
  const refund = spyTool('refund');
  const [primary, backup] = [flaky('Primary', refund), flaky('Backup', refund, Infinity)];
  const flow = oneNode(async (_state, step) => {
    await step.run(primary, 'Refund').catch(() => step.run(backup, 'Refund'));
  });
  const { report } = await flow.run((await failureOf(flow.run({}))).state);
  assert.deepEqual([report.reason, refund.seen.length], ['completed', 1]);
});

test('the loser of a race does not overtake the winner', async () => {
  const [refund, last] = [spyTool('refund'), approver()];
  const slow = agentThat('Slow', (_, turn) => (turn || last.model.calls.length ? call('refund') : never()), {
    tools: [refund],
  });
  const flow = oneNode(async (_state, step) => {
    const stop = new AbortController();
    await Promise.race([step.run(slow, 'Go', { signal: stop.signal }), pause(1300)]);
    stop.abort();
    await pause(5);
    await step.run(last, 'Tell them');
  });
  const { report } = await flow.run(await approved(await flow.run({})));
  assert.deepEqual([report.reason, refund.seen.length], ['completed', 0]);
});
