import assert from 'node:assert/strict';
import { agentOn, spyTool } from './loop/agents.mjs';
import { call, say, scriptedChat } from './loop/chat.mjs';
import { testBothWays } from './loop/runs.mjs';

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
