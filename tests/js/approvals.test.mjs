import assert from 'node:assert/strict';
import { RunContext } from 'flyball';
import { memoryStore } from 'flyball/stores';
import { agentOn, spyTool } from './support/agents.mjs';
import { call, say, scriptedChat } from './support/chat.mjs';
import { testBothWays } from './support/runs.mjs';

const guarded = (name, execute) => spyTool(name, execute, { needsApproval: true });

testBothWays('an agent behind a tool goes on where it paused, even if its input is built anew', async (exitOf) => {
  const [refund, notify] = [spyTool('refund'), guarded('notify')];
  const inner = agentOn(scriptedChat([call('refund', {}), call('notify', {}), say('Sent')]), [refund, notify]);
  let clock = 0;
  const desk = inner.asTool({ toolName: 'desk', inputBuilder: ({ params }) => `At ${clock++}: ${params.input}` });
  const outer = agentOn(scriptedChat([call('desk', { input: 'Refund 7' }), say('Done')]), [desk]);
  const { state } = await exitOf(outer, 'Refund 7');
  state.approve(state.getInterruptions()[0]);
  const { report } = await exitOf(outer, state);
  assert.deepEqual([report.nested.length, refund.seen.length, notify.seen.length], [1, 1, 1]);
});

testBothWays('the last of several decisions on a call is the one that holds', async (exitOf) => {
  for (const [verbs, ran] of [
    [['reject', 'approve', 'reject'], 0],
    [['approve', 'reject', 'approve'], 1],
  ]) {
    const refund = guarded('refund');
    const agent = agentOn(scriptedChat([call('refund', {}), say('Done')]), [refund]);
    const { state } = await exitOf(agent, 'Refund 7');
    for (const verb of verbs) state[verb](state.getInterruptions()[0]);
    await exitOf(agent, state);
    assert.equal(refund.seen.length, ran);
  }
});

testBothWays('two runs on one RunContext each need an approval, though their call ids are alike', async (exitOf) => {
  const [context, refund] = [new RunContext(), guarded('refund')];
  for (const ran of [0, 1]) {
    const agent = agentOn(scriptedChat([call('refund', {}), say('Done')]), [refund]);
    const { state } = await exitOf(agent, 'Refund 7', { context });
    await exitOf(agent, state);
    assert.equal(refund.seen.length, ran);
    state.approve(state.getInterruptions()[0]);
    assert.equal((await exitOf(agent, state)).report.reason, 'completed');
  }
});

testBothWays('a call that a failing store held back can still ask for an approval', async (exitOf) => {
  let isLate = false;
  const refund = spyTool('refund', undefined, { needsApproval: () => isLate });
  const agent = agentOn(scriptedChat([call('refund', {}), say('Done')]), [refund]);
  const store = memoryStore();
  const append = (id, index, entry) =>
    entry.includes('"begin"') ? Promise.reject(new Error('Down')) : store.append(id, index, entry);
  const { state } = await exitOf(agent, 'Refund 7', { store: { ...store, append }, runId: 'r' });
  isLate = true;
  assert.equal((await exitOf(agent, state, { store, runId: 'r' })).result.interruptions.length, 1);
  state.approve(state.getInterruptions()[0]);
  assert.deepEqual([(await exitOf(agent, state)).report.reason, refund.seen.length], ['completed', 1]);
});

testBothWays('a context that is passed with a state replaces the saved one, and approvals stay', async (exitOf) => {
  for (const wrap of [(value) => value, (value) => new RunContext(value)]) {
    const refund = guarded('refund', (_, { context }) => context.user);
    const agent = agentOn(scriptedChat([call('refund', {})]), [refund], { toolUseBehavior: 'stop_on_first_tool' });
    const { state } = await exitOf(agent, 'Refund 7', { context: { user: 'old' } });
    state.approve(state.getInterruptions()[0]);
    assert.equal((await exitOf(agent, state, { context: wrap({ user: 'new' }) })).result.finalOutput, 'new');
  }
});

testBothWays('a call has one row in the timeline, while it waits and once it has run', async (exitOf) => {
  const agent = agentOn(scriptedChat([call('refund', {}), say('Done')]), [guarded('refund')]);
  const rowsOf = ({ timeline }) => timeline.filter(({ kind }) => kind === 'tool').map((it) => `${it.id} ${it.status}`);
  const { state } = await exitOf(agent, 'Refund 7');
  assert.deepEqual(rowsOf(state), ['tool-0 waiting']);
  state.approve(state.getInterruptions()[0]);
  assert.deepEqual(rowsOf((await exitOf(agent, state)).state), ['tool-0 ok']);
});
