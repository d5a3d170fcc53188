import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Agent,
  handoff,
  InputGuardrailTripwireTriggered,
  MaxTurnsExceededError,
  MemorySession,
  OutputGuardrailTripwireTriggered,
  Runner,
  RunState,
  ToolCallError,
  tool,
  ToolGuardrailFunctionOutputFactory as Verdict,
} from '@openai/agents';
import { z } from 'zod';
import { add, boom, guarded, none, simple, verdict } from '../harness/fixtures.ts';
import { type Any, call, refuse, type Stage, say } from '../harness/stage.ts';

/** The state as another process would read it, with every waiting call approved. */
async function approved<A extends Agent<Any, Any>>(agent: A, { state }: { state: object }, alwaysApprove = false) {
  const restored = await RunState.fromString(agent, JSON.stringify(state));
  for (const item of restored.getInterruptions()) restored.approve(item, { alwaysApprove });
  return restored;
}

export async function resumesWithTheRightOneOfTwoNamesakes({ model, play, note }: Stage) {
  const twin = (instructions: string, replies: Agent['model']) =>
    new Agent({ name: 'Desk', instructions, model: replies, tools: [guarded('refund', note)] });
  const handoffs = [
    handoff(twin('First', model()), { toolNameOverride: 'first' }),
    handoff(twin('Second', model(call('refund', { id: 1 }), say('Done'))), { toolNameOverride: 'second' }),
  ];
  const triage = new Agent({ name: 'Triage', model: model(call('second')), handoffs });
  note((await play(triage, await approved(triage, await play(triage, 'Go')))).lastAgent?.instructions);
}

export async function pausesInTwoNestedAgentsAtOnce({ model, play, note }: Stage) {
  const clerk = (name: string, id: number) =>
    new Agent({
      name,
      model: model(call('refund', { id }), say(`${name} done`)),
      tools: [guarded('refund', () => {})],
    }).asTool({});
  const tools = [clerk('One', 1), clerk('Two', 2)];
  const agent = new Agent({
    name: 'A',
    model: model([call('One', { input: 'a' }), call('Two', { input: 'b' })], say('Both')),
    tools,
  });
  const runner = new Runner();
  const paused = await play(agent, 'Go', { runner });
  note((await play(agent, await approved(agent, paused), { runner })).finalOutput);
}

export async function keepsAStandingApprovalInsideANestedAgent({ model, play, note }: Stage) {
  const clerk = new Agent({
    name: 'Clerk',
    model: model(call('refund', { id: 1 }), call('refund', { id: 2 }), say('Both')),
    tools: [guarded('refund', note)],
  });
  const agent = new Agent({
    name: 'A',
    model: model(call('Clerk', { input: 'x' }), say('Done')),
    tools: [clerk.asTool({})],
  });
  assert.equal((await play(agent, await approved(agent, await play(agent, 'Go'), true))).finalOutput, 'Done');
}

export async function savesANestedApprovalOnce({ model, play, note }: Stage) {
  const session = new MemorySession();
  const clerk = new Agent({
    name: 'Clerk',
    model: model(call('refund', { id: 1 }), say('Refunded')),
    tools: [guarded('refund', note)],
  });
  const agent = new Agent({
    name: 'A',
    model: model(call('Clerk', { input: 'x' }), say('Done')),
    tools: [clerk.asTool({})],
  });
  await play(agent, await approved(agent, await play(agent, 'Go', { session })), { session });
  note(await session.getItems());
}

export async function savesAHandoffThatWaitedForAnApproval({ model, play, note }: Stage) {
  const session = new MemorySession();
  const handoffs = [new Agent({ name: 'B', model: model(say('B here')) })];
  const agent = new Agent({
    name: 'A',
    model: model([call('refund', { id: 1 }), call('transfer_to_B')]),
    tools: [guarded('refund', note)],
    handoffs,
  });
  await play(agent, await approved(agent, await play(agent, 'Go', { session })), { session });
  note(await session.getItems());
}

export async function checksInputOnceAcrossAResume({ model, play, note }: Stage) {
  const counted = {
    name: 'counted',
    execute: async () => ({ tripwireTriggered: false, outputInfo: note('checked') ?? null }),
  };
  const agent = new Agent({
    name: 'A',
    model: model(call('refund', { id: 1 }), say('Done')),
    tools: [guarded('refund', note)],
    inputGuardrails: [counted],
  });
  await play(agent, await approved(agent, await play(agent, 'Go')));
}

export async function checksInputThatIsAddedLater({ model, play, fails, note }: Stage) {
  const polite = {
    name: 'polite',
    runInParallel: false,
    execute: async ({ input }: { input: unknown }) => ({
      tripwireTriggered: JSON.stringify(input).includes('rude'),
      outputInfo: input,
    }),
  };
  const agent = new Agent({
    name: 'A',
    model: model(call('refund', { id: 1 })),
    tools: [guarded('refund', note)],
    inputGuardrails: [polite],
  });
  const state = await approved(agent, await play(agent, 'Go'));
  state.addInput('Something rude');
  await fails(InputGuardrailTripwireTriggered, agent, state);
}

export async function endsOnAnApprovedTool({ model, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('refund', { id: 1 })),
    tools: [guarded('refund', note)],
    toolUseBehavior: 'stop_on_first_tool',
  });
  await play(agent, await approved(agent, await play(agent, 'Go')));
}

export async function guardsAnApprovedTool({ model, play, note }: Stage) {
  const noted = (name: string) => [{ name, run: async () => Verdict.allow(note(name)) }];
  const pay = tool({
    name: 'pay',
    description: 'Pays.',
    parameters: none,
    needsApproval: true,
    execute: () => 'paid',
    inputGuardrails: noted('in'),
    outputGuardrails: noted('out'),
  });
  const agent = new Agent({ name: 'A', model: model(call('pay'), say('Paid')), tools: [pay] });
  await play(agent, await approved(agent, await play(agent, 'Go')));
}

export async function keepsAForcedChoiceReleasedAcrossAResume({ model, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('refund', { id: 1 }), say('Done')),
    tools: [guarded('refund', note)],
    modelSettings: { toolChoice: 'required' },
  });
  await play(agent, await approved(agent, await play(agent, 'Go')));
}

export async function forcesEachAgentsChoiceOnce({ model, play }: Stage) {
  const modelSettings = { toolChoice: 'required' };
  const b = new Agent({ name: 'B', model: model(call('add', { a: 1, b: 2 }), say('3')), tools: [add], modelSettings });
  await play(new Agent({ name: 'A', model: model(call('transfer_to_B')), handoffs: [b], modelSettings }), 'Go');
}

export async function handlesTheLimitForTheAgentThatTookOver({ model, play }: Stage) {
  const b = new Agent({
    name: 'B',
    model: model(),
    outputType: z.object({ ok: z.boolean() }),
    outputGuardrails: [verdict('b out', false)],
  });
  const a = Agent.create({ name: 'A', model: model(call('transfer_to_B')), handoffs: [b] });
  await play(a, 'Go', { maxTurns: 1, errorHandlers: { maxTurns: () => ({ finalOutput: { ok: false } }) } });
}

export async function stopsTwiceAndThenFinishes({ model, play, fails, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('step'), call('step'), say('Done')),
    tools: [simple('step', () => note('ran'))],
  });
  const { state } = await fails(MaxTurnsExceededError, agent, 'Go', { maxTurns: 1 });
  await fails(MaxTurnsExceededError, agent, state as Any, { maxTurns: 2 });
  await play(agent, state as Any, { maxTurns: 3 });
}

export async function savesAHandledRefusal({ model, play, note }: Stage) {
  const session = new MemorySession();
  const errorHandlers = { default: () => ({ finalOutput: 'Cannot help' }) };
  const agent = new Agent({ name: 'A', model: model(refuse('No'), say('Yes')) });
  await play(agent, 'Go', { session, errorHandlers });
  await play(agent, 'Please', { session, errorHandlers });
  note(await session.getItems());
}

export async function savesNoBlockedHandlerOutput({ model, fails, note }: Stage) {
  const session = new MemorySession();
  const agent = new Agent({
    name: 'A',
    model: model(call('log')),
    tools: [simple('log')],
    outputGuardrails: [verdict('strict', true)],
  });
  await fails(OutputGuardrailTripwireTriggered, agent, 'Go', {
    session,
    maxTurns: 1,
    errorHandlers: { maxTurns: () => ({ finalOutput: 'Secret' }) },
  });
  note(JSON.stringify(await session.getItems()).includes('Secret'));
}

export async function showsGuardrailsTheSessionsHistory({ model, play, note }: Stage) {
  const session = new MemorySession({ initialItems: [{ role: 'user', content: 'Earlier' }] });
  const seen = {
    name: 'seen',
    execute: async ({ input }: { input: unknown }) => ({ tripwireTriggered: false, outputInfo: input }),
  };
  await play(new Agent({ name: 'A', model: model(say('Hi')), inputGuardrails: [seen] }), 'Go', { session });
  note(await session.getItems());
}

export async function savesWhatTheInputFilterLetThrough({ model, play, note }: Stage) {
  const session = new MemorySession();
  await play(new Agent({ name: 'A', model: model(say('Hi')) }), 'My pin is 1234', {
    session,
    callModelInputFilter: ({ modelData }) => ({
      ...modelData,
      input: JSON.parse(JSON.stringify(modelData.input).replace('1234', '****')),
    }),
  });
  note(await session.getItems());
}

export async function savesTheInputOnceWhateverTheFilterAdds({ model, play, note }: Stage) {
  const session = new MemorySession({ initialItems: [{ role: 'user', content: 'Old pin 1234' }] });
  await play(new Agent({ name: 'A', model: model(call('log'), say('Hi')), tools: [simple('log')] }), 'New pin 1234', {
    session,
    callModelInputFilter: ({ modelData }) => ({
      input: JSON.parse(JSON.stringify(modelData.input).replaceAll('1234', '****')),
    }),
  });
  note(await session.getItems());
}

export async function abortsSiblingsOfAFatalCall({ model, perform, note }: Stage) {
  let heard: Promise<unknown> | undefined;
  const tools = [
    tool({
      name: 'wait',
      description: 'Waits.',
      parameters: none,
      execute: (_args, _context, details) => (heard = once(details?.signal as AbortSignal, 'abort')),
    }),
    tool({
      name: 'bad',
      description: 'Fails.',
      parameters: none,
      execute: () => sleep(10).then(boom),
      errorFunction: null,
    }),
  ];
  const runner = new Runner();
  const agent = new Agent({ name: 'A', model: model([call('wait'), call('bad')]), tools });
  await assert.rejects(perform(agent, 'Go', { runner }), ToolCallError);
  note(Boolean(await heard));
}

export async function runsOneAgentManyTimesAtOnce({ model, perform, note }: Stage) {
  const who = tool({
    name: 'who',
    description: 'Who.',
    parameters: none,
    execute: (_, context) => sleep(5, context?.context),
  });
  const base = new Agent({ name: 'A', tools: [who], toolUseBehavior: 'stop_on_first_tool' });
  const runner = new Runner();
  const runs = [1, 2, 3].map((id) =>
    perform(base.clone({ model: model(call('who')) }), 'Go', { context: { id }, runner }),
  );
  note((await Promise.all(runs)).map((result) => result.finalOutput));
}
