// What a handoff or an agent tool has done is not passed over when one of its callbacks is cut or throws.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { handoff, run } from 'flyball';
import { z } from 'zod';
import { agentThat, call, callsOf, pause, say, spyTool, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

test('a handoff that was aborted while its arguments were checked does not go through if they are unfit', async () => {
  const controller = new AbortController();
  const inputType = z.object({ id: z.string().refine(() => pause(5, controller.abort()).then(() => false)) });
  const admin = agentThat('Admin', () => say('Hello'));
  const handoffs = [handoff(admin, { inputType, onHandoff: assert.fail })];
  const agent = agentThat('Clerk', () => call('transfer_to_Admin', { id: 'bad' }), { handoffs });
  const { state } = await failureOf(run(agent, 'Go', { signal: controller.signal }));
  assert.deepEqual([(await failureOf(run(agent, state))).name, callsOf(admin)], ['ModelBehaviorError', 0]);
});

test("the model is told of an agent's calls if its tool's extractor throws", async () => {
  const payer = usesOnce('Payer', spyTool('pay')).asTool({ toolName: 'payer', customOutputExtractor: assert.fail });
  assert.match((await run(usesOnce('Clerk', payer), 'Go')).finalOutput, /Tool calls made: 1\.\n- pay .*: ok/);
});
