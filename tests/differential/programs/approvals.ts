import assert from 'node:assert/strict';
import {
  Agent,
  MaxTurnsExceededError,
  RunContext,
  RunState,
  tool,
  ToolGuardrailFunctionOutputFactory as Verdict,
} from '@openai/agents';
import { z } from 'zod';
import { guarded, none, simple } from '../harness/fixtures.ts';
import { call, type Stage, sameType, say } from '../harness/stage.ts';

export async function runsAnApprovedCall({ model, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('refund', { id: 1 }), say('Refunded')),
    tools: [guarded('refund', note)],
  });
  const { state, interruptions } = await play(agent, 'Go');
  note(
    interruptions.map((item) => [item.name, item.arguments]),
    state.getInterruptions().length,
  );
  state.approve(interruptions[0]);
  assert.equal((await play(agent, state)).finalOutput, 'Refunded');
}

export async function tellsTheModelOfARejection({ model, play, note }: Stage) {
  const replies = model(call('refund', { id: 1 }), call('refund', { id: 2 }), call('refund', { id: 3 }), say('No'));
  const agent = new Agent({ name: 'A', model: replies, tools: [guarded('refund', note)] });
  let result = await play(agent, 'Go');
  result.state.reject(result.interruptions[0]);
  result = await play(agent, result.state);
  result.state.reject(result.interruptions[0], { message: 'Too much.' });
  result = await play(agent, result.state);
  result.state.reject(result.interruptions[0]);
  await play(agent, result.state, { toolErrorFormatter: ({ kind, toolName }) => `${kind}: ${toolName}` });
}

export async function remembersAStandingDecision({ model, play, note }: Stage) {
  const both = (id: number) => [call('refund', { id }), call('erase', { id })];
  const agent = new Agent({
    name: 'A',
    model: model(both(1), both(2), say('Done')),
    tools: [guarded('refund', note), guarded('erase', note)],
  });
  const { state, interruptions } = await play(agent, 'Go');
  state.approve(interruptions[0], { alwaysApprove: true });
  state.reject(interruptions[1], { alwaysReject: true, message: 'Never.' });
  await play(agent, await RunState.fromString(agent, state.toString()));
}

export async function doesNotRerunFinishedSiblings({ model, play, note }: Stage) {
  const tools = [guarded('refund', note), simple('log', () => note('logged'))];
  const agent = new Agent({ name: 'A', model: model([call('refund', { id: 1 }), call('log')], say('Done')), tools });
  const state = await RunState.fromString(agent, (await play(agent, 'Go')).state.toString());
  state.approve(state.getInterruptions()[0]);
  await play(agent, state);
}

export async function pausesAgainWhileUndecided({ model, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model([call('refund', { id: 1 }), call('refund', { id: 2 })], say('Done')),
    tools: [guarded('refund', note)],
  });
  let result = await play(agent, (await play(agent, 'Go')).state);
  for (const left of [2, 1]) {
    assert.equal(result.interruptions.length, left);
    result.state.approve(result.interruptions[0]);
    result = await play(agent, result.state);
  }
}

export async function asksOnlyForSomeArguments({ model, play, note }: Stage) {
  const pay = tool({
    name: 'pay',
    description: 'Pays.',
    parameters: z.object({ amount: z.number() }),
    needsApproval: async (_context, args, callId) => {
      sameType<typeof args, { amount: number }>(true);
      note(args, callId);
      return args.amount > 100;
    },
    execute: ({ amount }) => `paid ${amount}`,
  });
  await play(
    new Agent({ name: 'A', model: model(call('pay', { amount: 5 }), call('pay', { amount: 500 })), tools: [pay] }),
    'Go',
  );
}

export async function carriesTheContextThroughText({ model, play, note }: Stage) {
  const who = tool({
    name: 'who',
    description: 'Who.',
    parameters: none,
    needsApproval: true,
    execute: (_, context) => context?.context,
  });
  const agent = new Agent({ name: 'A', model: model(call('who'), say('One'), say('Two')), tools: [who] });
  const { state, interruptions } = await play(agent, 'Go', { context: { user: 'saved' } });
  state.approve(interruptions[0]);
  const text = state.toString();
  await play(agent, await RunState.fromString(agent, text));
  const context = new RunContext({ user: 'fresh' });
  note((await play(agent, await RunState.fromStringWithContext(agent, text, context))).runContext.context);
}

export async function keepsCountingTurns({ model, play, fails, note }: Stage) {
  const agent = new Agent({ name: 'A', model: model(call('refund', { id: 1 })), tools: [guarded('refund', note)] });
  const { state, interruptions } = await play(agent, 'Go', { maxTurns: 1 });
  state.approve(interruptions[0]);
  await fails(MaxTurnsExceededError, agent, state);
}

export async function handsOffOnceApproved({ model, play, note }: Stage) {
  const b = new Agent({ name: 'B', model: model(say('B here')) });
  const a = new Agent({
    name: 'A',
    model: model([call('refund', { id: 1 }), call('transfer_to_B')]),
    tools: [guarded('refund', note)],
    handoffs: [b],
  });
  const { state, interruptions } = await play(a, 'Go');
  state.approve(interruptions[0]);
  await play(a, state);
}

export async function checksInputBeforeAsking({ model, play }: Stage) {
  const inputGuardrails = [{ name: 'closed', run: async () => Verdict.rejectContent('Closed today.') }];
  const pay = tool({
    name: 'pay',
    description: 'Pays.',
    parameters: none,
    needsApproval: true,
    execute: () => 'paid',
    inputGuardrails,
  });
  await play(new Agent({ name: 'A', model: model(call('pay'), say('Closed')), tools: [pay] }), 'Go', {
    toolExecution: { preApprovalInputGuardrails: true },
  });
}

export async function addsInputWhilePaused({ model, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('refund', { id: 1 }), say('Noted')),
    tools: [guarded('refund', note)],
  });
  const { state, interruptions } = await play(agent, 'Go');
  state.addInput('And hurry');
  note(state.pendingInput);
  state.approve(interruptions[0]);
  await play(agent, state);
}

export async function surfacesFromANestedAgentAfterAHandoff({ model, play, note }: Stage) {
  const clerk = new Agent({
    name: 'Clerk',
    model: model(call('log'), call('refund', { id: 7 }), say('Refunded 7')),
    tools: [guarded('refund', note), simple('log', () => note('logged'))],
  });
  const billing = new Agent({
    name: 'Billing',
    model: model(call('Clerk', { input: 'Refund 7' }), say('All done')),
    tools: [clerk.asTool({})],
  });
  const triage = new Agent({ name: 'Triage', model: model(call('transfer_to_Billing')), handoffs: [billing] });
  const state = await RunState.fromString(triage, (await play(triage, 'Go')).state.toString());
  note(state.getInterruptions().map((item) => [item.name, item.agent.name]));
  state.approve(state.getInterruptions()[0]);
  assert.equal((await play(triage, state)).finalOutput, 'All done');
}

export async function guardsAnAgentToolAndThenItsCall({ model, play, note }: Stage) {
  const clerk = new Agent({
    name: 'Clerk',
    model: model(call('refund', { id: 7 }), say('Refused')),
    tools: [guarded('refund', note)],
  });
  const agent = new Agent({
    name: 'A',
    model: model(call('Clerk', { input: 'x' }), say('Done')),
    tools: [clerk.asTool({ needsApproval: true })],
  });
  let result = await play(agent, 'Go');
  result.state.approve(result.interruptions[0]);
  result = await play(agent, result.state);
  result.state.reject(result.interruptions[0]);
  await play(agent, result.state);
}
