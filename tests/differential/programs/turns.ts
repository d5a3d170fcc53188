import assert from 'node:assert/strict';
import {
  Agent,
  assistant,
  extractAllTextOutput,
  MaxTurnsExceededError,
  RunContext,
  RunState,
  system,
  user,
  withTrace,
} from '@openai/agents';
import { add, simple } from '../harness/fixtures.ts';
import { call, type Stage, sameType, say, think } from '../harness/stage.ts';

export async function answersAtOnce({ model, play }: Stage) {
  const result = await play(
    new Agent({ name: 'A', instructions: 'Be brief.', model: model(say('Hello there')) }),
    'Hi',
  );
  sameType<typeof result.finalOutput, string | undefined>(true);
  assert.equal(result.finalOutput, 'Hello there');
}

export async function keepsUnicodeIntact({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(say('Grüße, 世界\n"quoted" \\ done 🙂')) }), 'ça va? 🙂\u2028');
}

export async function continuesFromItsHistory({ model, play }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('add', { a: 1, b: 2 }), say('3'), say('Still 3')),
    tools: [add],
  });
  const first = await play(agent, 'Add');
  await play(agent, [...first.history, user('Sure?')]);
}

export async function takesMessagesFromTheHelpers({ model, play }: Stage) {
  const input = [system('Rules'), user('One'), assistant('Two'), { role: 'user' as const, content: 'Three' }];
  await play(new Agent({ name: 'A', model: model(say('Four')) }), input);
}

export async function takesImagesAndFiles({ model, play }: Stage) {
  const message = user([
    { type: 'input_text', text: 'Look' },
    { type: 'input_image', image: 'data:image/png;base64,AAAA' },
    { type: 'input_file', file: 'data:application/pdf;base64,AAAA', filename: 'a.pdf' },
  ]);
  await play(new Agent({ name: 'A', model: model(say('Seen')) }), [message]);
}

export async function speaksAndCallsInOneTurn({ model, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model([say('Adding.'), call('add', { a: 1, b: 2 })], say('3')),
    tools: [add],
  });
  note(extractAllTextOutput((await play(agent, 'Add')).newItems));
}

export async function sendsReasoningBack({ model, play }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model([think('Use add.'), call('add', { a: 1, b: 2 })], say('3')),
    tools: [add],
  });
  await play(agent, 'Add');
}

export async function asksAgainAfterOnlyReasoning({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(think('Hmm.'), say('Done')) }), 'Go');
}

export async function stopsAtTenTurns({ model, fails }: Stage) {
  const replies = Array.from({ length: 11 }, (_, a) => call('add', { a, b: 1 }));
  await fails(MaxTurnsExceededError, new Agent({ name: 'A', model: model(...replies), tools: [add] }), 'Go');
}

export async function runsTheToolsOfTheLastTurn({ model, fails, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('step'), call('step')),
    tools: [simple('step', () => note('ran'))],
  });
  const error = await fails(MaxTurnsExceededError, agent, 'Go', { maxTurns: 2 });
  note(error.state?.history, error.state?.usage.requests);
}

export async function makesNoCallWithZeroTurns({ model, fails }: Stage) {
  await fails(MaxTurnsExceededError, new Agent({ name: 'A', model: model(say('No')) }), 'Go', { maxTurns: 0 });
}

export async function goesOnWithoutALimit({ model, play }: Stage) {
  const replies = Array.from({ length: 12 }, (_, a) => call('add', { a, b: 1 }));
  await play(new Agent({ name: 'A', model: model(...replies, say('Done')), tools: [add] }), 'Go', { maxTurns: null });
}

export async function resumesUnderAHigherLimit({ model, fails, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('step'), call('step'), say('Done')),
    tools: [simple('step', () => note('ran'))],
  });
  const error = await fails(MaxTurnsExceededError, agent, 'Go', { maxTurns: 1 });
  await play(agent, await RunState.fromString(agent, String(error.state)), { maxTurns: 3 });
}

export async function asksForInstructionsEachTurn({ model, play }: Stage) {
  const agent = new Agent<{ asked: number }>({
    name: 'A',
    instructions: async ({ context }, self) => `${self.name}, take ${++context.asked}`,
    model: model(call('add', { a: 1, b: 2 }), say('3')),
    tools: [add],
  });
  await play(agent, 'Add', { context: { asked: 0 } });
}

export async function addsUsageToAGivenContext({ model, play, note }: Stage) {
  const context = new RunContext({ user: 'u1' });
  const agent = new Agent<{ user: string }>({ name: 'A', model: model(say('One'), say('Two')) });
  await play(agent, 'Go', { context });
  await play(agent, 'Go', { context });
  note(context.usage.requests, context.usage.totalTokens);
}

export async function runsInsideATrace({ model, play, note }: Stage) {
  const agent = new Agent({ name: 'A', model: model(say('Traced')) });
  note(await withTrace('Workflow', async () => (await play(agent, 'Go')).finalOutput, { groupId: 'g' }));
}
