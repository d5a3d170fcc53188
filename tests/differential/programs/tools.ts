import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, ModelBehaviorError, type RunContext, ToolCallError, ToolTimeoutError, tool } from '@openai/agents';
import { z } from 'zod';
import { add, boom, none, simple } from '../harness/fixtures.ts';
import { call, type Stage, sameType, say } from '../harness/stage.ts';

export async function receivesArgumentsContextAndCall({ model, play, note }: Stage) {
  const greet = tool({
    name: 'say-hello now',
    description: 'Greets.',
    parameters: z.object({ who: z.string().describe('A name'), tone: z.enum(['warm', 'cool']) }),
    execute: (args, context?: RunContext<{ user: string }>, details?) => {
      sameType<typeof args, { who: string; tone: 'warm' | 'cool' }>(true);
      note(args, context?.context, context?.usage.requests, details?.toolCall?.callId, details?.toolCall?.arguments);
      return `Hello ${args.who}`;
    },
  });
  const replies = model(call('say_hello_now', { who: 'Ada', tone: 'warm' }), say('Greeted'));
  await play(new Agent<{ user: string }>({ name: 'A', model: replies, tools: [greet] }), 'Go', {
    context: { user: 'u1' },
  });
}

export async function keepsResultsInCallOrder({ model, play }: Stage) {
  const tools = [simple('slow', () => sleep(30, 'slow')), simple('fast')];
  await play(new Agent({ name: 'A', model: model([call('slow'), call('fast')], say('Both')), tools }), 'Go');
}

export async function capsHowManyRunAtOnce({ model, play, note }: Stage) {
  let running = 0;
  const work = simple('work', async () => {
    note(++running);
    await sleep(10);
    running--;
  });
  const agent = new Agent({
    name: 'A',
    model: model([call('work'), call('work'), call('work')], say('Done')),
    tools: [work],
  });
  await play(agent, 'Go', { toolExecution: { maxFunctionToolConcurrency: 1 } });
}

export async function turnsEveryKindOfResultIntoText({ model, play }: Stage) {
  const values = [undefined, null, 5, false, '', [], [1, 'two'], { a: { b: [null] } }, new Date(0), new Uint8Array(25)];
  for (const value of values) {
    await play(
      new Agent({ name: 'A', model: model(call('get'), say('Got')), tools: [simple('get', () => value)] }),
      'Go',
    );
  }
}

export async function returnsTextAsAContentPart({ model, play }: Stage) {
  const tools = [
    simple('get', () => [
      { type: 'text', text: 'One' },
      { type: 'text', text: 'Two' },
    ]),
  ];
  await play(new Agent({ name: 'A', model: model(call('get'), say('Got')), tools }), 'Go');
}

export async function returnsImagesAndFiles({ model, play, protocol }: Stage) {
  // Chat Completions has no place for either in a tool's result.
  if (protocol === 'chat') return 'skip';
  const parts = [
    { type: 'image', image: { data: new Uint8Array([1, 2, 3]), mediaType: 'image/png' }, detail: 'low' },
    { type: 'image', image: { fileId: 'file_1' } },
    { type: 'file', file: { data: 'AAAA', mediaType: 'application/pdf', filename: 'a.pdf' } },
  ];
  await play(
    new Agent({ name: 'A', model: model(call('get'), say('Got')), tools: [simple('get', () => parts)] }),
    'Go',
  );
}

export async function dropsNullsForOptionalArguments({ model, play, note }: Stage) {
  const find = tool({
    name: 'find',
    description: 'Finds.',
    parameters: {
      type: 'object',
      properties: { query: { type: 'string' }, page: { type: 'number', description: 'From 1' } },
      required: ['query'],
      additionalProperties: false,
    },
    execute: (args) => {
      sameType<typeof args, unknown>(true);
      note(args);
    },
  });
  await play(
    new Agent({ name: 'A', model: model(call('find', { query: 'q', page: null }), say('None')), tools: [find] }),
    'Go',
  );
}

export async function sendsALooseSchemaAsItIs({ model, play }: Stage) {
  const echo = tool({
    name: 'echo',
    description: 'Echoes.',
    strict: false,
    parameters: { type: 'object', properties: { a: { type: 'string' } }, required: [], additionalProperties: true },
    execute: (args) => args,
  });
  await play(new Agent({ name: 'A', model: model(call('echo', { b: 1 }), say('Done')), tools: [echo] }), 'Go');
}

export async function hidesWhatAToolThrows({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(call('bad'), say('Sorry')), tools: [simple('bad', boom)] }), 'Go');
}

export async function answersFromTheErrorFunction({ model, play }: Stage) {
  const bad = tool({
    name: 'bad',
    description: 'Fails.',
    parameters: none,
    execute: boom,
    errorFunction: (_, error) => `Failed: ${error}`,
  });
  await play(new Agent({ name: 'A', model: model(call('bad'), say('Sorry')), tools: [bad] }), 'Go');
}

export async function failsWithoutAnErrorFunction({ model, fails }: Stage) {
  for (const errorFunction of [null, boom]) {
    const bad = tool({ name: 'bad', description: 'Fails.', parameters: none, execute: boom, errorFunction });
    await fails(ToolCallError, new Agent({ name: 'A', model: model(call('bad')), tools: [bad] }), 'Go');
  }
}

export async function refusesArgumentsThatAreNotJson({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(call('add', '{"a":'), say('Sorry')), tools: [add] }), 'Go');
}

export async function refusesArgumentsOfTheWrongType({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(call('add', { a: 'one', b: 2 }), say('Sorry')), tools: [add] }), 'Go');
}

export async function passesBadArgumentsToTheErrorFunction({ model, play }: Stage) {
  const parameters = z.object({ n: z.number() });
  const picky = tool({
    name: 'picky',
    description: 'Picky.',
    parameters,
    execute: boom,
    errorFunction: (_, error) => String(error),
  });
  await play(new Agent({ name: 'A', model: model(call('picky', { n: 'x' }), say('Sorry')), tools: [picky] }), 'Go');
}

const stuck = {
  name: 'stuck',
  description: 'Hangs.',
  parameters: none,
  timeoutMs: 20,
  execute: () => new Promise(() => {}),
};

export async function tellsTheModelOfATimeout({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(call('stuck'), say('Late')), tools: [tool(stuck)] }), 'Go');
}

export async function wordsATimeoutItself({ model, play }: Stage) {
  const tools = [tool({ ...stuck, timeoutErrorFunction: (_, error) => `Gave up after ${error.timeoutMs}` })];
  await play(new Agent({ name: 'A', model: model(call('stuck'), say('Late')), tools }), 'Go');
}

export async function raisesATimeout({ model, fails }: Stage) {
  const tools = [tool({ ...stuck, timeoutBehavior: 'raise_exception' })];
  await fails(ToolTimeoutError, new Agent({ name: 'A', model: model(call('stuck')), tools }), 'Go');
}

export async function failsOnAnUnknownTool({ model, fails }: Stage) {
  await fails(ModelBehaviorError, new Agent({ name: 'A', model: model(call('nope')), tools: [add] }), 'Go');
}

export async function tellsTheModelOfAnUnknownTool({ model, play }: Stage) {
  const agent = new Agent({ name: 'A', model: model(call('nope'), say('Oh'), call('nope'), say('Oh')), tools: [add] });
  await play(agent, 'Go', { toolNotFoundBehavior: 'return_error_to_model' });
  await play(agent, 'Go', {
    toolNotFoundBehavior: 'return_error_to_model',
    toolErrorFormatter: ({ kind, toolType, toolName, callId, defaultMessage }) =>
      [kind, toolType, toolName, callId, defaultMessage].join(),
  });
}

export async function offersOnlyEnabledTools({ model, play }: Stage) {
  let open = false;
  const tools = [
    simple('unlock', () => (open = true)),
    tool({
      name: 'enter',
      description: 'Enters.',
      parameters: none,
      execute: () => 'in',
      isEnabled: ({ agent }) => open && agent.name === 'A',
    }),
    tool({ name: 'never', description: 'Off.', parameters: none, execute: boom, isEnabled: false }),
  ];
  await play(new Agent({ name: 'A', model: model(call('unlock'), call('enter'), say('In')), tools }), 'Go');
}

export async function doesNotRepeatACallId({ model, play, note }: Stage) {
  const replies = model(call('pay', {}, 'same'), call('pay', {}, 'same'), say('Paid'));
  await play(new Agent({ name: 'A', model: replies, tools: [simple('pay', () => note('paid'))] }), 'Go');
}

export async function failsWhenAHandBuiltToolThrows({ model, fails }: Stage) {
  const { name, description, parameters, needsApproval, isEnabled } = simple('manual');
  const manual = {
    type: 'function',
    name,
    description,
    parameters,
    strict: true,
    needsApproval,
    isEnabled,
    invoke: async () => boom(),
  } as const;
  await fails(ToolCallError, new Agent({ name: 'A', model: model(call('manual')), tools: [manual] }), 'Go');
}

export async function usesCopiesOfATool({ model, play, note }: Stage) {
  const logged: typeof add = {
    ...add,
    name: 'logged',
    invoke: (context, input, details) => {
      note(input);
      return add.invoke(context, input, details);
    },
  };
  const replies = model(call('sum', { a: 1, b: 2 }), call('logged', { a: 3, b: 4 }), say('Done'));
  await play(new Agent({ name: 'A', model: replies, tools: [{ ...add, name: 'sum' }, logged] }), 'Go');
}

export async function takesEmptyArguments({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(call('ping', ''), say('Pinged')), tools: [simple('ping')] }), 'Go');
}

export async function ignoresExtraArguments({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(call('add', { a: 1, b: 2, c: 3 }), say('3')), tools: [add] }), 'Go');
}

export async function checksAResultAgainstItsSchema({ model, play, fails, protocol }: Stage) {
  // The peer allows an output schema only on Responses.
  if (protocol === 'chat') return 'skip';
  const agent = (total: unknown) => {
    const sum = tool({
      name: 'sum',
      description: 'Sums.',
      parameters: none,
      outputSchema: z.object({ total: z.number() }),
      execute: () => ({ total: total as number }),
    });
    return new Agent({ name: 'A', model: model(call('sum'), say('Summed')), tools: [sum] });
  };
  await play(agent(3), 'Go');
  await fails(ToolCallError, agent('three'), 'Go');
}

export async function declaresHostedTools({ model, play, protocol }: Stage) {
  if (protocol === 'chat') return 'skip';
  const hosted = { type: 'hosted_tool', name: 'lookup', providerData: { type: 'lookup', depth: 1 } } as const;
  await play(new Agent({ name: 'A', model: model(say('Hi')), tools: [add, hosted] }), 'Go');
}

export async function seesSettingsEditedDuringTheRun({ model, play }: Stage) {
  const agent: Agent = new Agent({
    name: 'A',
    modelSettings: { temperature: 0 },
    model: model(call('warm'), say('Warm')),
    tools: [simple('warm', () => (agent.modelSettings.temperature = 1))],
  });
  await play(agent, 'Go');
}

export async function seesToolsAddedDuringTheRun({ model, play }: Stage) {
  const agent: Agent = new Agent({
    name: 'A',
    model: model(call('learn'), call('add', { a: 1, b: 2 }), say('3')),
    tools: [simple('learn', () => agent.tools.push(add))],
  });
  await play(agent, 'Go');
}

export async function readsWhetherItWasApproved({ model, play, note }: Stage) {
  const pay = tool({
    name: 'pay',
    description: 'Pays.',
    parameters: none,
    needsApproval: true,
    execute: (_, context, details) =>
      note(context?.isToolApproved({ toolName: 'pay', callId: details?.toolCall?.callId ?? '' })),
  });
  const agent = new Agent({ name: 'A', model: model(call('pay'), say('Paid')), tools: [pay] });
  const { state, interruptions, runContext } = await play(agent, 'Go');
  runContext.approveTool(interruptions[0]);
  await play(agent, state);
}
