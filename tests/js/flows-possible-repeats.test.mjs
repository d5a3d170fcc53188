// A failed run that goes on after all asks before it does what a later run may have done in its place.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flowState } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { agentThat, call, pause, say, spyTool, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';
import { approved, oneNode } from './support/flows.mjs';

/** Its first model call fails. After that it calls each tool once, with `input`. */
function downOnce(name, tools, input = name) {
  let isDown = true;
  const respond = (request) => {
    if (isDown) {
      isDown = false;
      throw new Error('down');
    }
    const next = tools[request.input.filter(({ type }) => type === 'function_call_result').length];
    return next ? call(next.name, { input }) : say('Done');
  };
  return agentThat(name, respond, { tools });
}

/** A node whose own code throws once, after `backup` has stood in for `primary`. */
function throwsAfter(primary, backup) {
  let tries = 0;
  return oneNode(async (_state, step) => {
    await primary(step).catch(() => backup(step));
    if (!tries++) throw new Error('The ledger is locked.');
  });
}

const on = (agent, input) => (step) => step.run(agent, input);
const resumed = async (flow, options) => flow.run((await failureOf(flow.run({}, options))).state, options);
const namesOf = ({ interruptions }) => interruptions.map(({ name }) => name);

async function rejected({ state }) {
  const restored = await flowState(state.toString());
  for (const item of restored.getInterruptions()) if (item.name !== 'ask') restored.reject(item);
  return restored;
}

for (const [decide, refunds] of [
  [rejected, 1],
  [approved, 2],
]) {
  test(`a call that the fallback has made waits until it is ${decide.name}`, async () => {
    const refund = spyTool('refund');
    const flow = throwsAfter(on(downOnce('Primary', [refund]), 'Refund'), on(usesOnce('Backup', refund), 'Refund'));
    const paused = await resumed(flow);
    assert.deepEqual([namesOf(paused), refund.seen.length], [['refund'], 1]);
    assert.match(paused.report.diagnosis, /"refund" may be a repeat.*"Backup" made one like it/);

    const undecided = await flow.run(await flowState(paused.state.toString()));
    assert.deepEqual([namesOf(undecided), undecided.report.diagnosis], [['refund'], paused.report.diagnosis]);
    const { report } = await flow.run(await decide(undecided));
    assert.deepEqual([report.reason, refund.seen.length], ['completed', refunds]);
  });
}

test('with other input, only a call with the same arguments waits', async () => {
  for (const [order, waiting] of [
    ['Backup', ['refund']],
    ['another', []],
  ]) {
    const refund = spyTool('refund');
    const [primary, backup] = [downOnce('Primary', [refund], order), usesOnce('Backup', refund)];
    assert.deepEqual(namesOf(await resumed(throwsAfter(on(primary, 'Refund'), on(backup, 'Try again')))), waiting);
  }
});

test('other tools and idempotent ones do not wait, and each later repeat does', async () => {
  const [note, look] = [spyTool('note'), spyTool('look', undefined, { idempotent: true })];
  const [refund, mail] = [spyTool('refund'), spyTool('mail')];
  const shared = [look, refund, mail];
  const backup = agentThat('Backup', (_, turn) => (shared[turn] ? call(shared[turn].name) : say('Done')), {
    tools: shared,
  });
  const flow = throwsAfter(on(downOnce('Primary', [note, ...shared]), 'Refund'), on(backup, 'Refund'));
  const first = await resumed(flow);
  const second = await flow.run(await rejected(first));
  await flow.run(await rejected(second));
  assert.deepEqual([first, second].map(namesOf), [['refund'], ['mail']]);
  assert.deepEqual(
    [note, ...shared].map(({ seen }) => seen.length),
    [1, 2, 1, 1],
  );
});

test('a standing approval does not let a repeat through', async () => {
  const refund = spyTool('refund', undefined, { needsApproval: true });
  const primary = downOnce('Refunds', [refund]);
  const flow = throwsAfter(on(primary, 'Refund'), on(usesOnce('Refunds', refund), 'Refund'));
  const { state, interruptions } = await flow.run({});
  state.approve(interruptions[0], { alwaysApprove: true });
  const again = await flow.run((await failureOf(flow.run(state))).state);
  assert.deepEqual([namesOf(again), refund.seen.length], [['refund'], 1]);
});

test('a run that a tripwire stopped does not repeat its fallback', async () => {
  const [refund, ask] = [spyTool('refund'), spyTool('ask', undefined, { needsApproval: true })];
  let checks = 0;
  const guard = { name: 'moody', runInParallel: false, execute: () => ({ tripwireTriggered: !checks++ }) };
  const primary = usesOnce('Primary', refund).clone({ inputGuardrails: [guard] });
  const flow = oneNode(async (_state, step) => {
    await step.run(primary, 'Refund').catch(() => step.run(usesOnce('Backup', refund), 'Refund'));
    await step.run(usesOnce('Approver', ask), 'Tell them');
  });
  const { report } = await flow.run(await rejected(await flow.run(await approved(await flow.run({})))));
  assert.deepEqual([report.reason, refund.seen.length, ask.seen.length], ['completed', 1, 1]);
});

test('a call waits under a nested flow and an agent tool too, in a durable run', async () => {
  const refund = spyTool('refund');
  const clerk = usesOnce('Clerk', refund).asTool({ toolName: 'clerk', toolDescription: 'Refunds.' });
  const below = oneNode(async (_state, step) => void (await step.run(primary, 'Refund')));
  const primary = downOnce('Primary', [clerk]);
  const flow = throwsAfter(({ details }) => below.run({}, { details }), on(usesOnce('Backup', clerk), 'Refund'));
  const options = { store: memoryStore(), runId: 'refund' };
  await failureOf(flow.run({}, options));
  const paused = await flow.run({}, options);
  assert.deepEqual(namesOf(paused), ['refund']);
  const { report } = await flow.run(await rejected(paused), options);
  assert.deepEqual([report.reason, refund.seen.length], ['completed', 1]);
});

test('an approval from before the fallback does not let a repeat through', async () => {
  let checks = 0;
  const inputGuardrails = [{ name: 'policy', run: () => (checks++ ? { behavior: { type: 'allow' } } : assert.fail()) }];
  const [gated, refund] = [spyTool('refund', undefined, { needsApproval: true, inputGuardrails }), spyTool('refund')];
  const flow = throwsAfter(on(usesOnce('Primary', gated), 'Refund'), on(usesOnce('Backup', refund), 'Refund'));
  const paused = await flow.run((await failureOf(flow.run(await approved(await flow.run({}))))).state);
  assert.deepEqual([namesOf(paused), gated.seen.length, refund.seen.length], [['refund'], 0, 1]);
  const { report } = await flow.run(await approved(paused));
  assert.deepEqual([report.reason, gated.seen.length], ['completed', 1]);
});

test('a call waits though the node has come to its fallback again meanwhile', async () => {
  const refund = spyTool('refund');
  const primary = downOnce('Primary', [refund]).clone({
    instructions: () => pause(refund.seen.length * 50).then(String),
  });
  let tries = 0;
  const flow = oneNode(async (_state, step) => {
    const first = step.run(primary, 'Refund').catch(() => {});
    await (tries ? undefined : first);
    await Promise.all([first, step.run(usesOnce('Backup', refund), 'Refund')]);
    if (!tries++) throw new Error('The ledger is locked.');
  });
  assert.deepEqual([namesOf(await resumed(flow)), refund.seen.length], [['refund'], 1]);
});

test('a run that was going beside the failed one is not taken for its fallback', async () => {
  const search = spyTool('search');
  const [failing, beside] = [downOnce('Failing', [search]), usesOnce('Beside', search)];
  const both = (step) => Promise.all([step.run(failing, 'Find'), step.run(beside, 'Find')]);
  const summary = agentThat('Summary', () => pause(20).then(() => say('Partly done')));
  const { report } = await resumed(throwsAfter(both, on(summary, 'Sum up')));
  assert.deepEqual([report.reason, search.seen.length], ['completed', 2]);
});

test('the report tells of a repeat though another approval comes first', async () => {
  const [refund, ask] = [spyTool('refund'), spyTool('ask', undefined, { needsApproval: true })];
  const respond = (_, turn) => (turn ? [...call('ask'), ...call('refund')] : assert.fail());
  const primary = agentThat('Primary', respond, { tools: [ask, refund] });
  const paused = await resumed(throwsAfter(on(primary, 'Refund'), on(usesOnce('Backup', refund), 'Refund')));
  assert.deepEqual(namesOf(paused), ['ask', 'refund']);
  assert.match(paused.report.diagnosis, /"refund" may be a repeat/);
});
