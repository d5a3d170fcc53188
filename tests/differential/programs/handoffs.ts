import assert from 'node:assert/strict';
import { Agent, type HandoffInputData, handoff, MaxTurnsExceededError, ModelBehaviorError } from '@openai/agents';
import { z } from 'zod';
import { add, simple } from '../harness/fixtures.ts';
import { call, type Stage, sameType, say } from '../harness/stage.ts';

export async function givesTheTargetTheHistory({ model, play, listen, runner }: Stage) {
  const billing = new Agent({
    name: 'Billing desk',
    instructions: 'Bill.',
    handoffDescription: 'Knows invoices.',
    model: model(say('Paid')),
  });
  const replies = model(call('add', { a: 1, b: 2 }), call('transfer_to_Billing_desk'));
  const triage = new Agent({
    name: 'Triage',
    instructions: 'Route.',
    model: replies,
    tools: [add],
    handoffs: [billing],
  });
  listen(triage, 'triage');
  listen(billing, 'billing');
  assert.equal((await play(triage, 'Invoice?', { runner: runner() })).lastAgent, billing);
}

export async function runsToolsBeforeHandingOff({ model, play }: Stage) {
  const b = new Agent({ name: 'B', model: model(say('Done')) });
  await play(
    new Agent({ name: 'A', model: model([call('transfer_to_B'), call('log')]), tools: [simple('log')], handoffs: [b] }),
    'Go',
  );
}

export async function takesTheFirstOfSeveral({ model, play }: Stage) {
  const handoffs = [new Agent({ name: 'B', model: model() }), new Agent({ name: 'C', model: model(say('C here')) })];
  await play(new Agent({ name: 'A', model: model([call('transfer_to_C'), call('transfer_to_B')]), handoffs }), 'Go');
}

export async function handsBack({ model, play }: Stage) {
  const a = new Agent({ name: 'A', model: model(call('transfer_to_B'), say('Back')) });
  a.handoffs.push(new Agent({ name: 'B', model: model(call('transfer_to_A')), handoffs: [a] }));
  await play(a, 'Go');
}

export async function costsATurn({ model, fails, note }: Stage) {
  const a = new Agent({
    name: 'A',
    model: model(call('transfer_to_B')),
    handoffs: [new Agent({ name: 'B', model: model() })],
  });
  note((await fails(MaxTurnsExceededError, a, 'Go', { maxTurns: 1 })).state?.currentAgent.name);
}

export async function passesTypedInput({ model, play, note }: Stage) {
  const escalate = handoff(new Agent({ name: 'B', model: model(say('On it')) }), {
    toolNameOverride: 'escalate',
    toolDescriptionOverride: 'Escalates.',
    inputType: z.object({ reason: z.string() }),
    onHandoff: (context, input) => {
      sameType<typeof input, { reason: string } | undefined>(true);
      note(context.context, input);
    },
  });
  await play(
    new Agent({ name: 'A', model: model(call('escalate', { reason: 'angry' })), handoffs: [escalate] }),
    'Go',
    { context: { id: 1 } },
  );
}

export async function refusesBadInput({ model, fails, note }: Stage) {
  const target = handoff(new Agent({ name: 'B', model: model() }), {
    inputType: z.object({ reason: z.string() }),
    onHandoff: () => note('called'),
  });
  await fails(
    ModelBehaviorError,
    new Agent({ name: 'A', model: model(call('transfer_to_B', { reason: 1 })), handoffs: [target] }),
    'Go',
  );
}

function onlyMessages({ inputHistory, preHandoffItems, newItems }: HandoffInputData): HandoffInputData {
  const messages = (items: typeof newItems) => items.filter((item) => item.type === 'message_output_item');
  return { inputHistory, preHandoffItems: messages(preHandoffItems), newItems: messages(newItems) };
}

export async function filtersWhatTheTargetSees({ model, play, note }: Stage) {
  const target = handoff(new Agent({ name: 'B', model: model(say('Done')) }), {
    inputFilter: (data) => {
      note(
        data.inputHistory,
        data.preHandoffItems.map((item) => item.type),
        data.newItems.map((item) => item.type),
      );
      return onlyMessages(data);
    },
  });
  const replies = model([say('Logging.'), call('log')], call('transfer_to_B'));
  await play(new Agent({ name: 'A', model: replies, tools: [simple('log')], handoffs: [target] }), 'Go');
}

export async function fallsBackToTheRunnersFilter({ model, play, runner }: Stage) {
  const a = new Agent({
    name: 'A',
    model: model(call('transfer_to_B')),
    handoffs: [new Agent({ name: 'B', model: model(say('Done')) })],
  });
  await play(a, 'Go', {
    runner: runner({ handoffInputFilter: (data) => ({ ...onlyMessages(data), inputHistory: 'In short: go.' }) }),
  });
}

export async function offersOnlyEnabledHandoffs({ model, play }: Stage) {
  const target = (name: string) => new Agent({ name, model: model() });
  const handoffs = [
    handoff(target('Off'), { isEnabled: false }),
    handoff(target('Asked'), { isEnabled: async ({ agent }) => agent.name === 'A' }),
    handoff(target('Refused'), { isEnabled: () => false }),
  ];
  await play(new Agent({ name: 'A', model: model(say('Staying')), handoffs }), 'Go');
}

export async function typesTheOutputOfEveryTarget({ model, play }: Stage) {
  const b = new Agent({ name: 'B', model: model(say({ n: 1 })), outputType: z.object({ n: z.number() }) });
  const result = await play(Agent.create({ name: 'A', model: model(call('transfer_to_B')), handoffs: [b] }), 'Go');
  sameType<typeof result.finalOutput, string | { n: number } | undefined>(true);
  assert.deepEqual(result.finalOutput, { n: 1 });
}

export async function handsOffToItself({ model, play }: Stage) {
  const agent = new Agent({ name: 'A', model: model(call('transfer_to_A'), say('Again')) });
  agent.handoffs.push(agent);
  await play(agent, 'Go');
}
