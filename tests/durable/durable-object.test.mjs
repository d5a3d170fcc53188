import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { audit } from '../js/durable/audit.mjs';
import { effectsOf } from '../js/durable/clerk-flows.mjs';
import { DESK_EFFECTS, DESK_INPUT } from '../js/durable/refund-desk.mjs';
import { startOutside } from './support/outside.mjs';
import { until } from './support/until.mjs';
import { startWorker } from './support/workerd.mjs';

const outside = await startOutside();
const worker = await startWorker(new URL('support/desk-worker.mjs', import.meta.url), {
  bindings: { OUTSIDE: outside.url },
  durableObjects: { DESK: { className: 'Desk', useSQLite: true } },
  // Each eviction is logged as an uncaught error.
  handleStructuredLogs() {},
});
after(async () => {
  await worker.stop();
  outside.stop();
});

const ask = (name, method, argument) => worker.request('POST', `/object/${name}/${method}`, { argument });
const evict = (name) => assert.rejects(ask(name, 'evict'), /evicted/);

function stopped(name) {
  const status = () => ask(name, 'status').catch((error) => assert.match(error.message, /evicted/));
  return until(status, (seen) => seen && seen.status !== 'running');
}

async function approveToEnd(name) {
  for (;;) {
    const status = await stopped(name);
    if (status.status !== 'interrupted') return status;
    for (const { id } of status.approvals) assert.equal(await ask(name, 'decide', { id, approved: true }), true);
  }
}

test('Durable Object storage conforms', async () => {
  assert.ok((await ask('conformance', 'checkStore')).length > 10);
});

test('a doubled start and a doubled decision each act once, and other input is refused', async () => {
  assert.deepEqual(await ask('doubled', 'status'), { status: 'idle' });
  await Promise.all([1, 2].map(() => ask('doubled', 'start', DESK_INPUT)));
  await assert.rejects(ask('doubled', 'start', 'Something else.'), /different input/);

  const [{ id, ...approval }] = (await stopped('doubled')).approvals;
  assert.deepEqual(approval, { agent: 'clerk', tool: 'wire', arguments: '{"order":"C"}' });
  await assert.rejects(ask('doubled', 'decide', { id, approved: 'no' }), /`approved` must be true or false/);
  assert.equal(await ask('doubled', 'decide', { id: 'other', approved: true }), false);
  const accepted = await Promise.all([1, 2].map(() => ask('doubled', 'decide', { id, approved: true })));
  assert.deepEqual(accepted.sort(), [false, true]);

  const { status, finalOutput, report } = await approveToEnd('doubled');
  assert.deepEqual([status, finalOutput], ['finished', 'desk is done']);
  assert.equal(audit(report, outside.ledger('doubled'), DESK_EFFECTS), 0);
  assert.equal(outside.seen('doubled', 'think').length, report.turns);
});

test('a rejected call does not run', async () => {
  await ask('rejected', 'start', DESK_INPUT);
  const [{ id }] = (await stopped('rejected')).approvals;
  await ask('rejected', 'decide', { id, approved: false, message: 'Too much.' });
  assert.equal((await approveToEnd('rejected')).status, 'finished');
  assert.ok(!outside.seen('rejected', 'act').includes('wire C'));
});

test('the alarm alone resumes a run that is evicted just after an effect', async () => {
  outside.onRequest = ({ kind, name }) => kind === 'act' && /refund [AC]|wire D/.test(name) && evict('evicted');
  await ask('evicted', 'start', DESK_INPUT);
  // Nothing calls the object meanwhile.
  await until(() => outside.seen('evicted', 'think').includes('clerk_1_0'));
  const { report } = await approveToEnd('evicted');
  assert.ok(audit(report, outside.ledger('evicted'), DESK_EFFECTS) >= 3);
});

test('the alarm resumes a run after the whole runtime was killed', async () => {
  const restarted = Promise.withResolvers();
  outside.onRequest = ({ kind, name }) => {
    if (kind !== 'act' || name !== 'refund C') return;
    restarted.resolve(worker.restart());
    return restarted.promise;
  };
  await ask('killed', 'start', DESK_INPUT);
  await restarted.promise;
  await until(() => outside.seen('killed', 'think').includes('clerk_1_0'));
  assert.ok(audit((await approveToEnd('killed')).report, outside.ledger('killed'), DESK_EFFECTS) >= 1);
});

test('a run that is evicted every time fails instead of spending for ever, and can be retried', async () => {
  outside.onRequest = () => evict('poison');
  await ask('poison', 'start', DESK_INPUT);
  const { status, error } = await stopped('poison');
  assert.equal(status, 'failed');
  assert.match(error.message, /evicted 5 times/);
  assert.equal(outside.seen('poison', 'think').length, 5);

  outside.onRequest = () => {};
  assert.equal(await ask('poison', 'retry'), true);
  assert.equal(audit((await approveToEnd('poison')).report, outside.ledger('poison'), DESK_EFFECTS), 0);
  assert.equal(await ask('poison', 'retry'), false);
});

for (const [flow, input, orders, reason] of [
  ['graph', { answers: [] }, ['X', 'Y', 'Z']],
  ['loop', DESK_INPUT, ['X', 'Y'], 'max_iterations'],
  ['goal', DESK_INPUT, ['X', 'J0', 'J1']],
]) {
  test(`a ${flow} goes on through an eviction and its approvals`, async () => {
    outside.onRequest = ({ kind, name }) => kind === 'act' && name === 'wire X' && evict(flow);
    await ask(flow, 'start', input);
    let seen = await stopped(flow);
    for (; seen.status === 'interrupted'; seen = await stopped(flow)) {
      assert.equal(await ask(flow, 'decide', { id: seen.approvals[0].id, approved: true }), true);
    }
    assert.equal(seen.status, 'finished', seen.error?.message);
    assert.match(JSON.stringify(seen.finalOutput), /is done/);
    assert.ok(audit(seen.report, outside.ledger(flow), effectsOf(...orders), reason) >= 1);
  });
}

test('an answer that holds a BigInt is kept, with its digits', async () => {
  await ask('bigint', 'start', DESK_INPUT);
  const { status, finalOutput } = await stopped('bigint');
  assert.deepEqual([status, finalOutput], ['finished', { cents: '5' }]);
});

test('a flow that is not given the options fails, since it has no journal', async () => {
  await ask('unjournaled', 'start', DESK_INPUT);
  assert.match((await stopped('unjournaled')).error.message, /Pass its `options` on/);
});

test('an approval from before a fallback does not answer for the repeat', async () => {
  await ask('fallback', 'start', {});
  for (const [agent, approved] of [
    ['primary', true],
    ['last', true],
    ['primary', false],
  ]) {
    const { id } = (await stopped('fallback')).approvals.find((approval) => approval.agent === agent);
    assert.equal(await ask('fallback', 'decide', { id, approved }), true);
  }
  assert.equal((await stopped('fallback')).status, 'finished');
  assert.deepEqual(outside.seen('fallback', 'act'), ['wire X', 'wire Y']);
});
