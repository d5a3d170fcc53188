import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { APPROVAL_EVENT } from 'flyball/cloudflare';
import { audit } from '../js/durable/audit.mjs';
import { effectsOf } from '../js/durable/clerk-flows.mjs';
import { DESK_EFFECTS } from '../js/durable/refund-desk.mjs';
import { startOutside } from './support/outside.mjs';
import { until } from './support/until.mjs';
import { startWorker } from './support/workerd.mjs';

const outside = await startOutside();
const worker = await startWorker(new URL('support/desk-worker.mjs', import.meta.url), {
  bindings: { OUTSIDE: outside.url },
  d1Databases: ['DB'],
  workflows: { WORKFLOW: { name: 'desk', className: 'DeskWorkflow' } },
  // The engine logs each pause and timeout as an uncaught error.
  handleStructuredLogs() {},
});
after(async () => {
  await worker.stop();
  outside.stop();
});

const ask = (id, method, argument) => worker.request('POST', `/workflow/${id}/${method}`, { argument });
const send = (id, payload) => ask(id, 'sendEvent', { type: APPROVAL_EVENT, payload });
const nthApproval = (id, index) => until(() => outside.seen(id, 'approval')[index]);

function reaches(id, wanted) {
  // A status call fails if the engine stops while answering it.
  const status = () => ask(id, 'status').catch((error) => assert.match(error.message, /Aborting engine/));
  return until(status, (seen) => [wanted, 'errored', 'complete'].includes(seen?.status));
}

async function outputOf(id) {
  const { status, output, error } = await reaches(id, 'complete');
  assert.equal(status, 'complete', error?.message);
  return output;
}

async function approveToEnd(id) {
  for (const index of [0, 1]) await send(id, { id: await nthApproval(id, index), approved: true });
  return outputOf(id);
}

test('D1 conforms', async () => {
  assert.ok((await worker.request('POST', '/d1', {})).length > 10);
});

test('each model call and tool call is a step, and each approval an event', async () => {
  await ask('steps', 'create', {});
  const first = await nthApproval('steps', 0);
  for (const stray of [{ id: first, approved: 'no' }, { id: 'other', approved: true }, null])
    await send('steps', stray);
  for (const _twice of [1, 2]) await send('steps', { id: first, approved: true });
  await send('steps', { id: await nthApproval('steps', 1), approved: false });
  const { finalOutput, report } = await outputOf('steps');

  assert.equal(finalOutput, 'desk is done');
  const approved = DESK_EFFECTS.filter((effect) => effect !== 'wire D');
  assert.equal(audit(report, outside.ledger('steps'), approved), 0);
  const steps = outside.seen('steps', 'step');
  assert.equal(steps.filter((name) => name.startsWith('model-')).length, report.turns);
  assert.equal(new Set(steps.filter((name) => name.startsWith('tool-'))).size, report.toolCalls);
});

test('a run goes on after the runtime is killed during an effect, and again while it waits', async () => {
  const restarted = Promise.withResolvers();
  outside.onRequest = ({ kind, name }) => {
    if (kind !== 'act' || name !== 'refund C') return;
    restarted.resolve(worker.restart());
    return restarted.promise;
  };
  await ask('killed', 'create', {});
  await restarted.promise;
  // The local engine has no scheduler that survives its process, so an event has to wake it.
  await send('killed', { id: 'wake', approved: false });
  await send('killed', { id: await nthApproval('killed', 0), approved: true });
  const second = await nthApproval('killed', 1);
  await worker.restart();
  await send('killed', { id: second, approved: true });

  const { report } = await outputOf('killed');
  assert.ok(audit(report, outside.ledger('killed'), DESK_EFFECTS) >= 1);
  const replies = outside.seen('killed', 'think');
  assert.deepEqual(replies, [...new Set(replies)]);
});

for (const [during, pausedAt] of [
  ['a model call', 'desk_0_0'],
  ['a tool call', 'refund B'],
  ['a nested run', 'clerk_0_0'],
]) {
  test(`a pause during ${during} loses no call and leaves none in doubt`, async () => {
    const id = `pause-${pausedAt.replace(' ', '')}`;
    outside.onRequest = ({ name }) => name === pausedAt && ask(id, 'pause');
    // An engine that answers more slowly than the store gives the run the chance to get ahead of it.
    await ask(id, 'create', { latencyMs: 150 });
    assert.equal((await reaches(id, 'paused')).status, 'paused');
    // The local engine drops a resume that comes before the paused invocation has returned.
    await until(() => outside.seen(id, 'exit').length);
    outside.onRequest = () => {};
    await ask(id, 'resume');
    const { report } = await approveToEnd(id);
    assert.equal(audit(report, outside.ledger(id), DESK_EFFECTS), 0);
    const replies = outside.seen(id, 'think');
    assert.deepEqual(replies, [...new Set(replies)]);
  });
}

test("the engine's retry of a slow step does not repeat its effect", async () => {
  const attempts = () => outside.seen('slow', 'step').filter((name) => name.startsWith('tool-')).length;
  outside.onRequest = ({ kind }) => kind === 'act' && until(() => attempts() > 1);
  await ask('slow', 'create', { plan: ['refund A'], stepTimeout: 300 });
  assert.equal(audit((await outputOf('slow')).report, outside.ledger('slow'), ['refund A']), 0);
});

test('a tool that never settles does not hold its step open', async () => {
  outside.onRequest = ({ kind, name }) => kind === 'act' && name === 'hang A' && sleep(120_000, null, { ref: false });
  await ask('hung', 'create', { plan: ['hang A', 'refund B'] });
  assert.equal(audit((await outputOf('hung')).report, outside.ledger('hung'), ['hang A', 'refund B']), 1);
});

test('a failed write of a result is tried again, and the result is kept', async () => {
  outside.onRequest = () => {};
  await ask('flaky', 'create', { plan: ['refund A'], failingAppend: 3 });
  assert.equal(audit((await outputOf('flaky')).report, outside.ledger('flaky'), ['refund A']), 0);
});

test('an approval that never comes fails the instance, and its call does not run', async () => {
  await ask('ignored', 'create', { approvalTimeout: 200 });
  assert.match((await reaches('ignored', 'errored')).error.message, /timed out/);
  assert.ok(!outside.seen('ignored', 'act').includes('wire C'));
});

for (const [flow, orders, reason] of [
  ['graph', ['X', 'Y', 'Z']],
  ['loop', ['X', 'Y'], 'max_iterations'],
  ['goal', ['X', 'J0', 'J1']],
]) {
  test(`a ${flow} runs as steps, and goes on after the runtime is killed while it waits`, async () => {
    await ask(flow, 'create', {});
    for (const index of orders.keys()) {
      const id = await nthApproval(flow, index);
      if (index === orders.length - 1) await worker.restart();
      await send(flow, { id, approved: true });
    }
    const { finalOutput, report } = await outputOf(flow);
    assert.match(JSON.stringify(finalOutput), /is done/);
    assert.equal(audit(report, outside.ledger(flow), effectsOf(...orders), reason), 0);
    assert.equal(outside.seen(flow, 'step').filter((name) => name.startsWith('model-')).length, report.turns);
  });
}

test('a failed write buys a paused goal no more rounds', async () => {
  await ask('unmet', 'create', { failingText: '"paused"' });
  const { report } = await outputOf('unmet');
  assert.deepEqual([report.reason, report.turns], ['paused', 2]);
});

test('an approval from before a fallback does not answer for the repeat, even in a replay', async () => {
  await ask('fallback', 'create', {});
  await send('fallback', { id: await nthApproval('fallback', 0), approved: true });
  await send('fallback', { id: await nthApproval('fallback', 2), approved: true });
  // The repeat is held by the time that the call behind it is listed again.
  await nthApproval('fallback', 3);
  await worker.restart();
  await send('fallback', { id: await nthApproval('fallback', 1), approved: false });
  await outputOf('fallback');
  assert.deepEqual(outside.seen('fallback', 'act'), ['wire X', 'wire Y']);
});
