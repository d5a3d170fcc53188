import assert from 'node:assert/strict';
import {
  Agent,
  MaxTurnsExceededError,
  ModelBehaviorError,
  ModelRefusalError,
  OutputGuardrailTripwireTriggered,
  UserError,
} from '@openai/agents';
import { z } from 'zod';
import { boom, simple, verdict } from '../harness/fixtures.ts';
import { type Any, call, refuse, type Stage, sameType, say } from '../harness/stage.ts';

const outputType = z.object({ city: z.string(), tags: z.array(z.string()) });
const busy = (model: Stage['model']) => new Agent({ name: 'A', model: model(call('step')), tools: [simple('step')] });

export async function parsesATypedOutput({ model, play }: Stage) {
  const result = await play(
    new Agent({ name: 'A', model: model(say({ city: 'Oslo', tags: ['cold'] })), outputType }),
    'Go',
  );
  sameType<typeof result.finalOutput, { city: string; tags: string[] } | undefined>(true);
  assert.equal(result.finalOutput?.city, 'Oslo');
}

export async function parsesAJsonSchemaOutput({ model, play }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(say({ n: 1 })),
    outputType: {
      type: 'json_schema',
      name: 'count',
      strict: true,
      schema: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'], additionalProperties: false },
    },
  });
  const result = await play(agent, 'Go');
  sameType<typeof result.finalOutput, unknown>(true);
}

export async function failsOnAnInvalidOutput({ model, fails }: Stage) {
  for (const reply of [say('Not JSON'), say({ city: 1 })]) {
    await fails(ModelBehaviorError, new Agent({ name: 'A', model: model(reply), outputType }), 'Go');
  }
}

export async function failsOnARefusal({ model, fails }: Stage) {
  await fails(ModelRefusalError, new Agent({ name: 'A', model: model(refuse('I cannot')) }), 'Go');
}

export async function handlesTheTurnLimit({ model, play, note }: Stage) {
  await play(busy(model), 'Go', {
    maxTurns: 1,
    errorHandlers: {
      maxTurns: ({ error, context, runData }) => {
        const { input, history, output, newItems, rawResponses, lastAgent } = runData;
        note(
          error.message,
          context.usage.requests,
          input,
          history,
          output,
          newItems.length,
          rawResponses.length,
          lastAgent?.name,
        );
        return { finalOutput: 'Out of turns' };
      },
    },
  });
}

export async function keepsAHandlersOutputOutOfHistory({ model, play }: Stage) {
  await play(busy(model), 'Go', {
    maxTurns: 1,
    errorHandlers: { default: async () => ({ finalOutput: 'Quiet', includeInHistory: false }) },
  });
}

export async function rethrowsWhenAHandlerDeclines({ model, fails }: Stage) {
  await fails(MaxTurnsExceededError, busy(model), 'Go', {
    maxTurns: 1,
    errorHandlers: { maxTurns: () => {}, default: () => ({ finalOutput: 'Unused' }) },
  });
}

export async function passesOnWhatAHandlerThrows({ model, fails }: Stage) {
  await fails(Error, busy(model), 'Go', { maxTurns: 1, errorHandlers: { maxTurns: boom } });
}

export async function handlesARefusal({ model, play }: Stage) {
  await play(new Agent({ name: 'A', model: model(refuse('I cannot')) }), 'Go', {
    errorHandlers: { modelRefusal: ({ error }) => ({ finalOutput: error.message }) },
  });
}

export async function handlesAnInvalidOutput({ model, play }: Stage) {
  const agent = new Agent({ name: 'A', model: model(say('Not JSON')), outputType });
  await play(agent, 'Go', {
    errorHandlers: { invalidFinalOutput: () => ({ finalOutput: { city: 'unknown', tags: [] } }) },
  });
}

export async function checksAHandlersOutputAgainstTheType({ model, fails }: Stage) {
  const agent = new Agent({ name: 'A', model: model(say('Not JSON')), outputType });
  await fails(UserError, agent, 'Go', {
    errorHandlers: { invalidFinalOutput: () => ({ finalOutput: { city: 1 } as Any }) },
  });
}

export async function guardsAHandlersOutput({ model, play, fails }: Stage) {
  const options = { maxTurns: 1, errorHandlers: { maxTurns: () => ({ finalOutput: 'Fallback' }) } };
  await play(busy(model).clone({ outputGuardrails: [verdict('fine', false)] }), 'Go', options);
  await fails(
    OutputGuardrailTripwireTriggered,
    busy(model).clone({ outputGuardrails: [verdict('strict', true)] }),
    'Go',
    options,
  );
}
