import { Agent, run, tool } from '@openai/agents';
import { z } from 'zod';
import { add, none, verdict } from '../harness/fixtures.ts';
import { call, type Stage, sameType, say } from '../harness/stage.ts';

export async function returnsTheNestedAnswer({ model, play, listen }: Stage) {
  const inner = new Agent({
    name: 'Sum helper',
    instructions: 'Add.',
    model: model(call('add', { a: 1, b: 2 }), say('3')),
    tools: [add],
  });
  listen(inner, 'inner');
  const replies = model(call('Sum_helper', { input: 'One and two' }), say('It is 3'));
  await play(new Agent({ name: 'A', model: replies, tools: [inner.asTool({})] }), 'Go');
}

export async function nestsTwoDeepWithOneContext({ model, play }: Stage) {
  const leaf = new Agent<{ user: string }>({
    name: 'Leaf',
    instructions: ({ context }) => `For ${context.user}`,
    model: model(say('Leaf')),
  });
  const middle = new Agent<{ user: string }>({
    name: 'Middle',
    model: model(call('Leaf', { input: 'b' }), say('Middle')),
    tools: [leaf.asTool({})],
  });
  const top = new Agent<{ user: string }>({
    name: 'Top',
    model: model(call('Middle', { input: 'a' }), say('Top')),
    tools: [middle.asTool({})],
  });
  await play(top, 'Go', { context: { user: 'u1' } });
}

export async function extractsItsOwnOutput({ model, play }: Stage) {
  const inner = new Agent({
    name: 'Rater',
    model: model(say({ stars: 4 }), say({ stars: 2 })),
    outputType: z.object({ stars: z.number() }),
  });
  const rate = inner.asTool({
    toolName: 'rate',
    toolDescription: 'Rates.',
    customOutputExtractor: ({ finalOutput, agentToolInvocation }) => {
      sameType<typeof finalOutput, { stars: number }>(true);
      return `${finalOutput.stars} stars for ${JSON.stringify(agentToolInvocation)}`;
    },
  });
  const replies = model(call('rate', { input: 'x' }), call('Rater', { input: 'y' }), say('Rated'));
  await play(new Agent({ name: 'A', model: replies, tools: [rate, inner.asTool({})] }), 'Go');
}

export async function takesStructuredInput({ model, play }: Stage) {
  const inner = new Agent({
    name: 'T',
    instructions: ({ toolInput }) => JSON.stringify(toolInput),
    model: model(say('Hej'), say('Hei')),
  });
  const parameters = z.object({ text: z.string(), to: z.string() });
  const tools = [
    inner.asTool({ toolName: 'plain', parameters }),
    inner.asTool({ toolName: 'built', parameters, inputBuilder: ({ params }) => `${params.text} in ${params.to}` }),
  ];
  const replies = model(call('plain', { text: 'Hi', to: 'sv' }), call('built', { text: 'Hi', to: 'no' }), say('Done'));
  await play(new Agent({ name: 'A', model: replies, tools }), 'Go');
}

export async function explainsDescribedInput({ model, play, note }: Stage) {
  const inner = new Agent({ name: 'T', model: model(say('Hej'), say('Hej')) });
  const parameters = z.object({ text: z.string().describe('What to translate') });
  const inputBuilder = ({ summary }: { summary?: string }) => {
    note(summary);
    return 'Built';
  };
  const tools = [inner.asTool({ parameters }), inner.asTool({ toolName: 'built', parameters, inputBuilder })];
  await play(
    new Agent({
      name: 'A',
      model: model(call('T', { text: 'Hi' }), call('built', { text: 'Hi' }), say('Done')),
      tools,
    }),
    'Go',
  );
}

export async function streamsTheNestedEvents({ model, play, note }: Stage) {
  const inner = new Agent({ name: 'Inner', model: model(call('add', { a: 1, b: 2 }), say('3')), tools: [add] });
  const nested = inner.asTool({}).on('run_item_stream_event', ({ event, agent, toolCall }) => {
    note(event.type === 'run_item_stream_event' && event.name, agent.name, toolCall?.callId);
  });
  await play(new Agent({ name: 'A', model: model(call('Inner', { input: 'x' }), say('Done')), tools: [nested] }), 'Go');
}

export async function inheritsTheRunnersModelAndSettings({ model, play, runner }: Stage) {
  const outer = new Agent({
    name: 'A',
    modelSettings: {},
    tools: [new Agent({ name: 'Inner', modelSettings: {} }).asTool({})],
  });
  const shared = model(call('Inner', { input: 'x' }), say('Inner'), say('Outer'));
  await play(outer, 'Go', { runner: runner({ model: shared, modelSettings: { temperature: 0.5 } }) });
}

export async function survivesTheNestedTurnLimit({ model, play }: Stage) {
  const inner = new Agent({ name: 'Inner', model: model(call('add', { a: 1, b: 2 })), tools: [add] });
  const tools = [inner.asTool({ runOptions: { maxTurns: 1 } })];
  await play(new Agent({ name: 'A', model: model(call('Inner', { input: 'x' }), say('It gave up')), tools }), 'Go');
}

export async function usesTheNestedErrorHandler({ model, play }: Stage) {
  const inner = new Agent({ name: 'Inner', model: model(call('add', { a: 1, b: 2 })), tools: [add] });
  const tools = [
    inner.asTool({ runOptions: { maxTurns: 1, errorHandlers: { maxTurns: () => ({ finalOutput: 'Partial' }) } } }),
  ];
  await play(new Agent({ name: 'A', model: model(call('Inner', { input: 'x' }), say('Done')), tools }), 'Go');
}

export async function survivesANestedTripwire({ model, play }: Stage) {
  const inner = new Agent({ name: 'Inner', model: model(say('Secret')), outputGuardrails: [verdict('leak', true)] });
  await play(
    new Agent({ name: 'A', model: model(call('Inner', { input: 'x' }), say('Blocked')), tools: [inner.asTool({})] }),
    'Go',
  );
}

export async function callsRunFromATool({ model, play }: Stage) {
  const inner = new Agent({ name: 'Inner', model: model(say('Inside')) });
  const ask = tool({
    name: 'ask',
    description: 'Asks.',
    parameters: none,
    execute: async () => (await run(inner, 'Hi')).finalOutput,
  });
  await play(new Agent({ name: 'A', model: model(call('ask'), say('Done')), tools: [ask] }), 'Go');
}
