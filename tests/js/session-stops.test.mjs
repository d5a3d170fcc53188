// What a session holds after a stop that comes at a bad moment.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MemorySession, run } from 'flyball';
import { loop } from 'flyball/flows';
import { agentThat, call, callsOf, never, pause, say, spyTool, textsOf, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

const heldBy = async (session) => textsOf(await session.getItems());

/** Its first check ends in `interrupt`, and later ones pass. */
function outputGuardrails(interrupt) {
  let checks = 0;
  return [{ name: 'check', execute: async () => (checks++ ? { tripwireTriggered: false } : interrupt()) }];
}

const INTERRUPTIONS = {
  'is aborted': (controller) => () => controller.abort() ?? never(),
  throws: () => assert.fail,
};
const STARTS = { run, loop: (agent, input, options) => loop([agent], input, { ...options, maxIterations: 1 }) };

for (const [how, interruptionBy] of Object.entries(INTERRUPTIONS)) {
  for (const [kind, start] of Object.entries(STARTS)) {
    test(`an answer whose guardrail ${how} does not reach the session of a ${kind}`, async () => {
      const [session, controller] = [new MemorySession(), new AbortController()];
      const config = { tools: [spyTool('pay')], outputGuardrails: outputGuardrails(interruptionBy(controller)) };
      const agent = agentThat('Clerk', (_, turn) => [call('pay'), say('Unchecked'), say('Checked')][turn], config);
      const { state } = await failureOf(start(agent, 'Pay', { session, signal: controller.signal }));
      assert.deepEqual(await heldBy(session), ['Pay', 'pay()', 'pay result 1']);
      await start(agent, state, { session });
      assert.deepEqual(await heldBy(session), ['Pay', 'pay()', 'pay result 1', 'Checked']);
    });
  }
}

test("nor does a tool's result that was to be the answer, though its call does", async () => {
  const session = new MemorySession();
  const config = { tools: [spyTool('pay')], toolUseBehavior: 'stop_on_first_tool' };
  const agent = agentThat('Clerk', () => call('pay'), { ...config, outputGuardrails: outputGuardrails(assert.fail) });
  await failureOf(run(agent, 'Pay', { session }));
  const [, called, result] = await session.getItems();
  assert.deepEqual([called.name, result.output], ['pay', 'Output withheld by an output guardrail.']);
});

test('without a session such an answer is checked again, and one that has passed stays if a hook throws', async () => {
  const plain = agentThat('Clerk', () => say('Hello'), { outputGuardrails: outputGuardrails(assert.fail) });
  const { state } = await failureOf(run(plain, 'Hi'));
  assert.deepEqual([(await run(plain, state)).finalOutput, callsOf(plain)], ['Hello', 1]);

  const session = new MemorySession();
  plain.on('agent_end', assert.fail);
  await failureOf(run(plain, 'Hi', { session }));
  assert.deepEqual(await heldBy(session), ['Hi', 'Hello']);
});

test('a loop that is aborted in the middle of a write does not make it again', async () => {
  const [session, controller] = [new MemorySession(), new AbortController()];
  const agents = [
    usesOnce(
      'Payer',
      spyTool('pay', () => 'paid', { needsApproval: true }),
    ),
  ];
  const { state, interruptions } = await loop(agents, 'Pay', { session, maxIterations: 2 });
  state.approve(interruptions[0]);
  session.addItems = async (items) => {
    controller.abort();
    await pause(10);
    await MemorySession.prototype.addItems.call(session, items);
  };
  await failureOf(loop(agents, state, { session, signal: controller.signal }));
  assert.deepEqual(await heldBy(session), ['Pay', 'pay()', 'paid', 'paid']);
});
