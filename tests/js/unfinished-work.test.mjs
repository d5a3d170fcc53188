// What a model reads of an agent tool that has acted and has no result yet.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MemorySession, run, user } from 'flyball';
import { agentThat, call, never, pause, runaway, say, spyTool, textsOf, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

const asTool = (agent) => agent.asTool({ toolName: 'clerk', toolDescription: 'Settles orders.' });
const lastRead = ({ model }) => model.lastCall.request.input;

/** Its clerk pays, and then waits for an approval to mail. It calls the clerk unless it reads that it has. */
function desk() {
  const tools = [spyTool('pay'), spyTool('mail', undefined, { needsApproval: true })];
  const step = ({ input }) => tools[(input.length - 1) / 2];
  const clerk = agentThat('Clerk', (request) => (step(request) ? call(step(request).name) : say('Settled')), { tools });
  const respond = ({ input }) => (input.some(({ name }) => name) ? say('Noted') : call('clerk', { input: 'Go' }));
  return { pay: tools[0], agent: agentThat('Desk', respond, { tools: [asTool(clerk)] }) };
}

test('the next run in a session reads that an agent tool is paused, and later its result', async () => {
  const [{ agent, pay }, session] = [desk(), new MemorySession()];
  const { state, interruptions } = await run(agent, 'Refund', { session });
  await run(agent, 'Hello?', { session });
  const waiting = "Tool 'clerk' is waiting for an approval, and may have acted.";
  assert.deepEqual([textsOf(lastRead(agent)), pay.seen.length], [['Refund', 'clerk()', waiting, 'Hello?'], 1]);

  state.approve(interruptions[0]);
  await run(agent, state, { session });
  await run(agent, 'Thanks', { session });
  const ofClerk = lastRead(agent).filter(({ name }) => name === 'clerk');
  assert.deepEqual([textsOf(ofClerk), ofClerk[0].status], [['clerk()', 'Settled'], 'completed']);
});

test("a paused run's history lists what its agent tool has done", async () => {
  const { agent, pay } = desk();
  const { history } = await run(agent, 'Refund');
  await run(agent, [...history, user('Hello?')]);
  assert.match(history.at(-1).output.text, /waiting for an approval.*\n- pay "{}": ok "pay result 1"$/);
  assert.equal(pay.seen.length, 1);
});

test('an agent tool that has done nothing yet stays out of the history', async () => {
  const clerk = usesOnce('Clerk', spyTool('pay', undefined, { needsApproval: true }));
  assert.deepEqual(textsOf((await run(usesOnce('Desk', asTool(clerk)), 'Refund')).history), ['Refund']);
});

test('a wrap-up reads the calls of an agent tool that the limit cut', async () => {
  const agent = runaway('Desk', asTool(runaway('Clerk', spyTool('search'))));
  await run(agent, 'Find it', { limits: { totalTurns: 4 }, wrapUp: true });
  assert.match(lastRead(agent)[2].output.text, /Tool calls made: 2\.\n.*search result 1"\n.*search result 2"$/);
});

test('a wrap-up reads the calls of an agent tool that is paused', async () => {
  const finder = runaway(
    'Finder',
    spyTool('search', () => pause(20)),
  ).asTool({ toolName: 'finder' });
  const both = [...call('clerk', { input: 'Go' }), ...call('finder', { input: 'Go' })];
  const agent = agentThat('Desk', (_, turn) => (turn ? say('So far') : both), {
    tools: [...desk().agent.tools, finder],
  });
  await run(agent, 'Refund', { limits: { totalTurns: 7 }, wrapUp: true });
  assert.match(textsOf(lastRead(agent)).join(), /'clerk' is waiting.*\n- pay/);
});

const CHECKS = { blocked: () => ({ tripwireTriggered: true }), unchecked: never };

for (const [kind, execute] of Object.entries(CHECKS)) {
  test(`a result that is an agent tool's ${kind} output is not among its listed calls`, async () => {
    const guarded = { toolUseBehavior: 'stop_on_first_tool', outputGuardrails: [{ name: 'check', execute }] };
    const agent = usesOnce('Desk', asTool(usesOnce('Clerk', spyTool('look')).clone(guarded)));
    const running = run(agent, 'Look', { limits: { idleMs: 200 } });
    const { state } = await (kind === 'blocked' ? running : failureOf(running));
    const { text } = state.history[2].output;
    assert.deepEqual([text.includes('- look'), text.includes('look result')], [true, false]);
  });
}
