// A node that caught a run's failure takes the same way when it starts again.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ModelProviderError, openaiChat, ToolCallError } from 'flyball';
import { memoryStore } from 'flyball/stores';
import { agentThat, call, callsOf, never, pause, say, spyTool, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';
import { approved, oneNode } from './support/flows.mjs';

/** Uses `work` once, but its first `failures` model calls fail. */
function flaky(name, work, failures = 1) {
  let left = failures;
  const respond = ({ input }) => {
    if (left-- > 0) throw new RangeError('down: for now');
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
  const [, { name, message, report }] = await fallBack(refund, (step) => step.run(primary, 'Refund'));
  assert.deepEqual([name, message, report.reason, callsOf(primary)], ['RangeError', 'down: for now', 'error', 1]);
});

test("a provider's failure comes back with its class and status", async () => {
  let requests = 0;
  const fetch = async () => Response.json({ error: { message: `No ${++requests}` } }, { status: 402 });
  const model = openaiChat('m', { baseURL: 'http://127.0.0.1:1/v1', fetch });
  const primary = agentThat('Primary', never).clone({ model });
  const [first, again] = await fallBack(spyTool('refund'), (step) => step.run(primary, 'Refund'));
  assert.ok(again instanceof ModelProviderError);
  assert.deepEqual([again.status, again.message, requests], [402, first.message, 1]);
});

test("a tool's failure comes back with the name and message of its cause", async () => {
  const broken = spyTool('look', () => Promise.reject(new TypeError('no such order')), { errorFunction: null });
  const primary = usesOnce('Primary', broken);
  const [, again] = await fallBack(spyTool('refund'), (step) => step.run(primary, 'Refund'));
  assert.ok(again instanceof ToolCallError);
  assert.deepEqual([again.error.name, again.error.message], ['TypeError', 'no such order']);
});

test('a run that the node stopped in the middle of a call stays stopped', async () => {
  const primary = (step) => {
    const stop = new AbortController();
    const slow = spyTool('look', () => stop.abort() ?? never());
    return step.run(usesOnce('Primary', slow), 'Refund', { signal: stop.signal });
  };
  const [, again] = await fallBack(spyTool('refund'), primary);
  assert.deepEqual([again.name, again.report.effects[0].status], ['AbortError', 'unknown']);
});

test('a nested flow that failed is not tried again either', async () => {
  const refund = spyTool('refund');
  const primary = flaky('Primary', refund);
  const below = oneNode(async (_state, step) => void (await step.run(primary, 'Refund')));
  await fallBack(refund, ({ details }) => below.run({}, { details }));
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
  assert.equal(refund.seen.length, 1);
});

test('after a later run has failed the node, only that one is tried again', async () => {
  const [refund, mail] = [spyTool('refund'), spyTool('mail')];
  const [primary, backup, mailer] = [flaky('Primary', refund), usesOnce('Backup', refund), flaky('Mailer', mail)];
  const flow = oneNode(async (_state, step) => {
    await step.run(primary, 'Refund').catch(() => step.run(backup, 'Refund'));
    await step.run(mailer, 'Tell them');
  });
  await flow.run((await failureOf(flow.run({}))).state);
  assert.deepEqual([refund.seen.length, mail.seen.length], [1, 1]);
});

test('a node that throws for the failures that it collected has them tried again', async () => {
  const bill = spyTool('bill');
  const agents = [flaky('First', bill), usesOnce('Second', bill)];
  const flow = oneNode(async (_state, step) => {
    let failed = 0;
    for (const agent of agents) await step.run(agent, 'Bill').catch(() => failed++);
    if (failed) throw new Error(`${failed} failed`);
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
  const [agents, last] = [[agentThat('Slow', never), agentThat('Quick', () => say('Won'))], approver()];
  const flow = oneNode(async (_state, step) => {
    const stop = new AbortController();
    const { finalOutput } = await Promise.race(agents.map((agent) => step.run(agent, 'Go', { signal: stop.signal })));
    stop.abort();
    await pause(5);
    await step.run(last, 'Tell them');
    return { finalOutput };
  });
  assert.deepEqual((await flow.run(await approved(await flow.run({})))).finalOutput, { finalOutput: 'Won' });
});
