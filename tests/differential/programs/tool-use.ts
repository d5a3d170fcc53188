import { Agent } from '@openai/agents';
import { z } from 'zod';
import { add, boom, simple } from '../harness/fixtures.ts';
import { call, type Stage, say } from '../harness/stage.ts';

export async function stopsOnTheFirstTool({ model, play }: Stage) {
  const replies = model([call('add', { a: 1, b: 2 }), call('other')]);
  await play(
    new Agent({ name: 'A', model: replies, tools: [add, simple('other')], toolUseBehavior: 'stop_on_first_tool' }),
    'Go',
  );
}

export async function stopsOnAFailedTool({ model, play }: Stage) {
  await play(
    new Agent({
      name: 'A',
      model: model(call('bad')),
      tools: [simple('bad', boom)],
      toolUseBehavior: 'stop_on_first_tool',
    }),
    'Go',
  );
}

export async function stopsAtANamedToolWithTypedOutput({ model, play }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('other'), [call('other'), call('finish')]),
    tools: [simple('other'), simple('finish', () => ({ total: 3 }))],
    toolUseBehavior: { stopAtToolNames: ['finish'] },
    outputType: z.object({ total: z.number() }),
  });
  await play(agent, 'Go');
}

export async function letsAFunctionDecide({ model, play, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(call('add', { a: 1, b: 2 }), call('add', { a: 5, b: 6 })),
    tools: [add],
    toolUseBehavior: (_context, [first]) => {
      const sum = first.type === 'function_output' ? first.output : undefined;
      note(first.type, first.tool.name, first.runItem.type, sum);
      return sum === 11
        ? { isFinalOutput: true, isInterrupted: undefined, finalOutput: 'Eleven' }
        : { isFinalOutput: false, isInterrupted: undefined };
    },
  });
  await play(agent, 'Go');
}

export async function releasesAForcedChoice({ model, play }: Stage) {
  for (const toolChoice of ['required', 'add']) {
    await play(
      new Agent({
        name: 'A',
        model: model(call('add', { a: 1, b: 2 }), say('3')),
        tools: [add],
        modelSettings: { toolChoice },
      }),
      'Go',
    );
  }
}

export async function keepsAForcedChoiceWhenTold({ model, play }: Stage) {
  const replies = model(call('add', { a: 1, b: 2 }), say('3'));
  await play(
    new Agent({
      name: 'A',
      model: replies,
      tools: [add],
      modelSettings: { toolChoice: 'required' },
      resetToolChoice: false,
    }),
    'Go',
  );
}
