// What a session holds after a stop that comes at a bad moment.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { handoff, MemorySession, RunState, run } from 'flyball';
import { goal, loop } from 'flyball/flows';
import { z } from 'zod';
import {
  agentOn,
  agentThat,
  call,
  callsOf,
  never,
  pause,
  runaway,
  say,
  spyTool,
  textsOf,
  usesOnce,
} from './support/agents.mjs';
import * as chat from './support/chat.mjs';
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
    test(`an answer whose guardrail ${how} reaches the session of a ${kind} only once it has passed`, async () => {
      const [session, controller] = [new MemorySession(), new AbortController()];
      const config = { tools: [spyTool('pay')], outputGuardrails: outputGuardrails(interruptionBy(controller)) };
      const agent = agentThat('Clerk', (_, turn) => (turn ? say('Paid') : call('pay')), config);
      const { state } = await failureOf(start(agent, 'Pay', { session, signal: controller.signal }));
      assert.deepEqual(await heldBy(session), ['Pay', 'pay()', 'pay result 1']);
      await start(agent, state, { session });
      assert.deepEqual([await heldBy(session), callsOf(agent)], [['Pay', 'pay()', 'pay result 1', 'Paid'], 2]);
    });
  }
}

test("a tool's result that is an unchecked answer is left out of the session, and kept for the resumption", async () => {
  const [session, pay] = [new MemorySession(), spyTool('pay')];
  const config = { tools: [pay], toolUseBehavior: 'stop_on_first_tool' };
  const agent = agentThat('Clerk', () => call('pay'), { ...config, outputGuardrails: outputGuardrails(assert.fail) });
  const { state } = await failureOf(run(agent, 'Pay', { session }));
  const [, called, result] = await session.getItems();
  assert.deepEqual([called.name, result.output], ['pay', 'Output withheld by an output guardrail.']);
  const { finalOutput } = await run(agent, state, { session });
  assert.deepEqual([finalOutput, pay.seen.length, (await session.getItems()).length], ['pay result 1', 1, 3]);
});

test('an unchecked answer is left out of the session while another call waits for an approval', async () => {
  const agent = agentThat('Clerk', () => [...call('look'), ...call('pay')], {
    tools: [spyTool('look'), spyTool('pay', undefined, { needsApproval: true })],
    toolUseBehavior: { stopAtToolNames: ['look'] },
    outputGuardrails: outputGuardrails(assert.fail),
  });
  const session = new MemorySession();
  await run(agent, 'Go', { session });
  assert.equal((await session.getItems()).at(-1).output, 'Output withheld by an output guardrail.');
});

test('the result of a tool that cannot end the run is saved as it is', async () => {
  const [session, controller] = [new MemorySession(), new AbortController()];
  const tools = [spyTool('pay'), spyTool('finish')];
  const config = {
    tools,
    toolUseBehavior: { stopAtToolNames: ['finish'] },
    outputGuardrails: outputGuardrails(INTERRUPTIONS['is aborted'](controller)),
  };
  const agent = agentThat('Clerk', () => [...call('pay'), ...call('finish')], config);
  await failureOf(run(agent, 'Pay', { session, signal: controller.signal }));
  const outputs = (await session.getItems()).slice(3).map(({ output }) => output.text ?? output);
  assert.deepEqual(outputs, ['pay result 1', 'Output withheld by an output guardrail.']);
});

test('an unchecked answer is not saved when its run is resumed after a wrap-up', async () => {
  const session = new MemorySession();
  const agent = agentThat('Clerk', (_, turn) => say(`Answer ${turn}`), { outputGuardrails: outputGuardrails(never) });
  const { state } = await run(agent, 'Hi', { session, wrapUp: true, limits: { durationMs: 400 } }).catch(
    (error) => error,
  );
  await run(agent, state, { session, limits: { durationMs: 60_000 } });
  assert.deepEqual([(await heldBy(session)).includes('Answer 0'), callsOf(agent)], [false, 3]);
});

test('an unchecked answer stays out of the session if its run goes on with more input, or is aborted again', async () => {
  const session = new MemorySession();
  const agent = agentThat('Clerk', (_, turn) => say(`Answer ${turn}`), {
    outputGuardrails: outputGuardrails(assert.fail),
  });
  const text = (await failureOf(run(agent, 'Hi', { session }))).state.toString();
  const { state } = await failureOf(
    run(agent, await RunState.fromString(agent, text), { session, signal: AbortSignal.abort() }),
  );
  state.addInput('More');
  await run(agent, state, { session });
  assert.deepEqual(await heldBy(session), ['Hi', 'More', 'Answer 1']);
});

for (const [kind, start] of Object.entries(STARTS)) {
  test(`a call that a ${kind} saved while it waited gets its result, though a handoff's filter drops both`, async () => {
    const session = new MemorySession();
    const inputFilter = (data) => ({ ...data, preHandoffItems: [], newItems: [] });
    const handoffs = [
      handoff(
        agentThat('Next', () => say('Bye')),
        { inputFilter },
      ),
    ];
    const tools = [spyTool('ship', undefined, { needsApproval: true })];
    const agent = agentThat('Clerk', (_, turn) => call(turn ? 'transfer_to_Next' : 'ship'), { tools, handoffs });
    const { state, interruptions } = await start(agent, 'Ship', { session });
    state.approve(interruptions[0]);
    await start(agent, state, { session });
    assert.deepEqual(await heldBy(session), ['Ship', 'ship()', 'ship result 1', 'Bye']);
  });
}

test("what a session has is not saved again when a handoff's filter copies or edits it", async () => {
  const edit = (item) => ({ ...item, rawItem: { ...item.rawItem, ...(item.rawItem.output && { output: 'hidden' }) } });
  const inputFilter = (data) => ({ ...data, preHandoffItems: data.preHandoffItems.map(edit), newItems: [] });
  const next = agentThat('Next', () => say('Bye'));
  const replies = [[...say('Looking'), ...call('look')], call('ship'), call('transfer_to_Next')];
  const agent = agentThat('Clerk', () => replies.shift(), {
    tools: [spyTool('look'), spyTool('ship', undefined, { needsApproval: true })],
    handoffs: [handoff(next, { inputFilter })],
  });
  const session = new MemorySession();
  const { state, interruptions } = await run(agent, 'Ship', { session });
  const before = await heldBy(session);
  state.approve(interruptions[0]);
  await run(agent, state, { session });
  const added = (await session.getItems()).slice(before.length);
  assert.deepEqual(before, ['Ship', 'Looking', 'look()', 'look result 1', 'ship()']);
  assert.deepEqual(
    added.map(({ output, content }) => output ?? content[0].text),
    ['hidden', 'Bye'],
  );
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

test('an empty reply that is no typed answer reaches the session of a guarded agent', async () => {
  const replies = [[{ ...say('Thinking')[0], phase: 'commentary' }, ...say('')], say('{}')];
  const agent = agentThat('Clerk', () => replies.shift(), {
    outputType: z.object({}),
    outputGuardrails: outputGuardrails(() => ({ tripwireTriggered: false })),
  });
  const session = new MemorySession();
  await run(agent, 'Go', { session });
  assert.deepEqual(await heldBy(session), ['Go', 'Thinking', '', '{}']);
});

const blocking = (word) => [
  { name: 'block', execute: ({ agentOutput }) => ({ tripwireTriggered: agentOutput === word }) },
];

for (const wrapUp of [false, true]) {
  test(`a blocked ${wrapUp ? 'wrap-up' : 'answer'} stays out when a handler answers its resumption`, async () => {
    const agent = agentThat('Clerk', () => say('Secret'), { outputGuardrails: blocking('Secret') });
    const options = { session: new MemorySession(), maxTurns: 1, wrapUp, errorHandlers: { maxTurns: () => 'Sorry' } };
    const { state } = await failureOf(run(agent, 'Hi', options));
    const { history } = await run(agent, state, options);
    assert.deepEqual(textsOf(history), ['Hi', 'Sorry']);
    assert.deepEqual(await heldBy(options.session), ['Hi', 'Sorry']);
  });
}

test('a wrap-up that does not fit the output type gives way to the handler', async () => {
  const agent = runaway('Clerk', spyTool('work'), { outputType: z.object({ note: z.string() }) });
  const [session, errorHandlers] = [new MemorySession(), { maxTurns: () => ({ finalOutput: { note: 'Sorry' } }) }];
  await run(agent, 'Hi', { session, maxTurns: 1, wrapUp: true, errorHandlers });
  assert.deepEqual(await heldBy(session), ['Hi', '{"note":"Sorry"}']);
});

test('input that no guardrail has passed stays out of the session, though a handler answers', async () => {
  const agent = agentThat('Clerk', () => say('Noted'), { inputGuardrails: [{ name: 'cards', execute: never }] });
  const [session, errorHandlers] = [new MemorySession(), { default: () => 'Sorry' }];
  const { finalOutput } = await run(agent, '4242', { session, limits: { durationMs: 20 }, errorHandlers });
  assert.deepEqual([finalOutput, await heldBy(session)], ['Sorry', []]);
  await STARTS.loop(agent, '4242', { session, limits: { durationMs: 20 }, errorHandlers });
  assert.deepEqual(await heldBy(session), []);

  await run(agent.clone({ inputGuardrails: [] }), 'Hi', { session, maxTurns: 0, errorHandlers });
  assert.deepEqual(await heldBy(session), ['Hi', 'Sorry']);
});

test("input that trips the guardrail of a loop's agent stays out of the session, as does the reply to it", async () => {
  const inputGuardrails = [{ name: 'cards', execute: () => pause(5).then(() => ({ tripwireTriggered: true })) }];
  const [agent, session] = [agentThat('Clerk', () => say('Noted'), { inputGuardrails }), new MemorySession()];
  const { name } = await failureOf(STARTS.loop(agent, '4242', { session }));
  assert.deepEqual([name, callsOf(agent), await heldBy(session)], ['InputGuardrailTripwireTriggered', 1, []]);
});

test("input that steers a goal stays out of the session if it trips the agent's guardrail", async () => {
  const execute = ({ input }) => pause(5).then(() => ({ tripwireTriggered: JSON.stringify(input).includes('4242') }));
  const agent = agentThat('Clerk', () => say('Noted'), { inputGuardrails: [{ name: 'cards', execute }] });
  const options = { session: new MemorySession(), judge: () => false, maxContinuations: 1 };
  const { state } = await goal(agent, 'Go', options);
  const before = await heldBy(options.session);
  state.addInput('4242');
  assert.equal((await failureOf(goal(agent, state, options))).name, 'InputGuardrailTripwireTriggered');
  assert.deepEqual([before.length, await heldBy(options.session)], [4, before]);
});

test('a write that fails as a run stops is told of, and is made later whatever comes between', async () => {
  const [session, agent] = [new MemorySession(), usesOnce('Clerk', spyTool('pay'))];
  session.addItems = () => delete session.addItems && Promise.reject(new Error('down'));
  const { name, message, report, state } = await failureOf(run(agent, 'Pay', { session, maxTurns: 1 }));
  assert.equal(name, 'MaxTurnsExceededError');
  for (const text of [message, report.message]) assert.match(text, /may not have reached its session/);

  state.addInput('Go on');
  await failureOf(run(agent, state, { session }));
  const { history } = await run(agent, state, { session, maxTurns: 5 });
  assert.deepEqual(await session.getItems(), history);
});

test("a tool's file that the protocol cannot carry fails its own run, and not the next", async () => {
  const invoice = spyTool('invoice', () => ({ type: 'file', file: { url: 'http://127.0.0.1/invoice.pdf' } }));
  const [server, session] = [chat.scriptedChat([chat.call('invoice'), chat.say('Sorry')]), new MemorySession()];
  await assert.rejects(run(agentOn(server, [invoice]), 'Get it', { session }), /cannot carry a file/);
  await run(agentOn(server, [invoice]), 'Well?', { session });
  assert.match(server.requests[1].messages.at(-2).content, /An image or file was left out/);
});

test("a handler's answer is streamed once, though a resumption ends with it again", async () => {
  const [agent, counts] = [runaway(), []];
  let input = 'Go';
  while (counts.length < 2) {
    const result = await run(agent, input, { stream: true, maxTurns: 1, errorHandlers: { maxTurns: () => 'Sorry' } });
    let count = 0;
    for await (const { name } of result) count += name === 'message_output_created';
    counts.push(count);
    input = result.state;
  }
  assert.deepEqual(counts, [1, 0]);
});

for (const [which, from] of Object.entries({ both: 0, 'only the newer': 1 })) {
  test(`like messages with no id reach a session once each, though a handoff's filter copies ${which}`, async () => {
    const inputFilter = (data) => ({
      ...data,
      preHandoffItems: data.preHandoffItems.slice(from).map((item) => ({ ...item })),
    });
    const remark = () => ({ ...say('One moment')[0], id: undefined });
    const replies = [[remark(), ...call('ship')], [remark(), ...call('look')], call('transfer_to_Next')];
    const agent = agentThat('Clerk', () => replies.shift(), {
      tools: [spyTool('look'), spyTool('ship', undefined, { needsApproval: true })],
      handoffs: [
        handoff(
          agentThat('Next', () => say('Bye')),
          { inputFilter },
        ),
      ],
    });
    const session = new MemorySession();
    const { state, interruptions } = await run(agent, 'Ship', { session });
    state.approve(interruptions[0]);
    await run(agent, state, { session });
    assert.equal((await heldBy(session)).filter((text) => text === 'One moment').length, 2);
  });
}
