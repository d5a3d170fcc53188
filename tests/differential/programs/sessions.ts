import {
  Agent,
  assistant,
  handoff,
  InputGuardrailTripwireTriggered,
  MaxTurnsExceededError,
  MemorySession,
  OutputGuardrailTripwireTriggered,
  type RunContextAwareSession,
  RunState,
  user,
} from '@openai/agents';
import { add, guarded, simple, verdict } from '../harness/fixtures.ts';
import { call, type Stage, say } from '../harness/stage.ts';

export async function remembersEarlierRuns({ model, play, note }: Stage) {
  const session = new MemorySession({ sessionId: 's1' });
  const agent = new Agent({ name: 'A', model: model(call('add', { a: 1, b: 2 }), say('3'), say('Yes')), tools: [add] });
  await play(agent, 'Add', { session });
  await play(agent, 'Sure?', { session });
  note(await session.getSessionId(), await session.getItems(2), await session.popItem(), await session.getItems());
}

export async function mergesThroughACallback({ model, play, note }: Stage) {
  const session = new MemorySession({ initialItems: [user('Old'), assistant('Older'), user('Recent')] });
  await play(new Agent({ name: 'A', model: model(say('Hi')) }), [user('New')], {
    session,
    sessionInputCallback: (history, added) => [...history.slice(-1), ...added],
  });
  note(await session.getItems());
}

export async function savesAResumedRunOnce({ model, play, note }: Stage) {
  const session = new MemorySession({ initialItems: [user('Earlier')] });
  const agent = new Agent({
    name: 'A',
    model: model(call('log'), call('refund', { id: 1 }), say('Done')),
    tools: [simple('log'), guarded('refund', note)],
  });
  const state = await RunState.fromString(agent, (await play(agent, 'Go', { session })).state.toString());
  note(await session.getItems());
  state.approve(state.getInterruptions()[0]);
  await play(agent, state, { session });
  note(await session.getItems());
}

export async function savesAHandlersOutput({ model, play, note }: Stage) {
  for (const includeInHistory of [true, false]) {
    const session = new MemorySession();
    const errorHandlers = { maxTurns: () => ({ finalOutput: 'Enough', includeInHistory }) };
    await play(new Agent({ name: 'A', model: model(call('log')), tools: [simple('log')] }), 'Go', {
      session,
      maxTurns: 1,
      errorHandlers,
    });
    note(await session.getItems());
  }
}

export async function savesNothingAfterAnInputTripwire({ model, fails, note }: Stage) {
  const session = new MemorySession();
  const inputGuardrails = [{ ...verdict('no', true), runInParallel: false }];
  await fails(InputGuardrailTripwireTriggered, new Agent({ name: 'A', model: model(), inputGuardrails }), 'Go', {
    session,
  });
  note(await session.getItems());
}

export async function leavesOutABlockedMessage({ model, fails, note }: Stage) {
  const session = new MemorySession();
  const agent = new Agent({
    name: 'A',
    model: model(call('log'), say('Secret')),
    tools: [simple('log')],
    outputGuardrails: [verdict('leak', true)],
  });
  await fails(OutputGuardrailTripwireTriggered, agent, 'Go', { session });
  note(await session.getItems());
}

export async function withholdsABlockedToolResult({ model, fails, note }: Stage) {
  for (const outputGuardrailBlockedMessage of [undefined, 'Hidden.']) {
    const session = new MemorySession();
    const agent = new Agent({
      name: 'A',
      model: model(call('read')),
      tools: [simple('read')],
      toolUseBehavior: 'stop_on_first_tool',
      outputGuardrails: [verdict('leak', true)],
    });
    await fails(OutputGuardrailTripwireTriggered, agent, 'Go', { session, outputGuardrailBlockedMessage });
    note(await session.getItems());
  }
}

export async function savesWhatAHandoffFilterKept({ model, play, note }: Stage) {
  const session = new MemorySession();
  const b = handoff(new Agent({ name: 'B', model: model(say('Done')) }), {
    inputFilter: (data) => ({ ...data, preHandoffItems: [] }),
  });
  await play(
    new Agent({ name: 'A', model: model(call('log'), call('transfer_to_B')), tools: [simple('log')], handoffs: [b] }),
    'Go',
    { session },
  );
  note(await session.getItems());
}

export async function failsAfterAToolRan({ model, fails, differs, stream }: Stage) {
  const session = new MemorySession();
  await fails(
    MaxTurnsExceededError,
    new Agent({ name: 'A', model: model(call('pay')), tools: [simple('pay')] }),
    'Go',
    { session, maxTurns: 1 },
  );
  differs(
    'session-keeps-calls',
    (await session.getItems()).map((item) => item.type),
    {
      peer: stream ? ['message'] : [],
      flyball: ['message', 'function_call', 'function_call_result'],
    },
  );
}

export async function tellsASessionWhoseRunItIs({ model, play, note }: Stage) {
  const tenants = new Set();
  const session: RunContextAwareSession<{ tenant: string }> = {
    acceptsRunContext: true,
    getSessionId: async () => 's1',
    getItems: async (_limit, context) => [{ role: 'user', content: `Kept for ${context?.context.tenant}` }],
    addItems: async (_items, context) => void tenants.add(context?.context.tenant),
    popItem: async () => undefined,
    clearSession: async () => {},
    prepareHistoryItemForModelInput: (item) => JSON.parse(JSON.stringify(item).replace('Kept', 'Prepared')),
  };
  await play(new Agent({ name: 'A', model: model(say('Hi')) }), 'Go', { session, context: { tenant: 't1' } });
  note([...tenants]);
}

export async function tellsCopiedInputFromHistory({ model, play, note }: Stage) {
  const session = new MemorySession({ initialItems: [user('Yes'), assistant('Sure?')] });
  await play(new Agent({ name: 'A', model: model(say('Done')) }), [user('Yes')], {
    session,
    sessionInputCallback: (history, added) => structuredClone([...history, ...added]),
  });
  note(await session.getItems());
}

export async function editsHistoryInACallback({ model, play, note }: Stage) {
  const session = new MemorySession({ initialItems: [user('Secret'), assistant('Noted')] });
  await play(new Agent({ name: 'A', model: model(say('Done')) }), [user('New')], {
    session,
    sessionInputCallback: (history, added) => {
      Object.assign(history[0], user('Hidden'));
      history.push(user('Summary'), ...added);
      return history;
    },
  });
  note(await session.getItems());
}
