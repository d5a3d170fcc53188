import { Agent, retryPolicies, Usage } from '@openai/agents';
import {
  assistantMessage,
  functionCall,
  modelError,
  modelResponder,
  ScriptedModel,
  UnexpectedModelCallError,
} from '@openai/agents/testing';
import { z } from 'zod';
import { add } from '../harness/fixtures.ts';
import type { Stage } from '../harness/stage.ts';

export async function receivesTheRequest({ play, note }: Stage) {
  const model = new ScriptedModel([
    [functionCall('add', { a: 1, b: 2 }, { callId: 'c1' })],
    {
      output: [assistantMessage('{"sum":3}')],
      usage: new Usage({ inputTokens: 5, outputTokens: 2 }),
      responseId: 'r2',
    },
  ]);
  const outputType = z.object({ sum: z.number() });
  const handoffs = [new Agent({ name: 'B', outputType })];
  await play(
    new Agent({
      name: 'A',
      instructions: 'Add.',
      model,
      tools: [add],
      handoffs,
      outputType,
      modelSettings: { temperature: 0 },
    }),
    'Go',
  );
  model.assertComplete();
  for (const { index, streamed, request } of model.calls) {
    const { systemInstructions, input, modelSettings, tools, handoffs, outputType } = request;
    note(index, streamed, systemInstructions, input, modelSettings, tools, handoffs, outputType);
  }
}

export async function comesFromAProvider({ play, runner, note }: Stage) {
  const getModel = async (name?: string) => {
    note(name);
    return new ScriptedModel([modelResponder(({ request }) => [assistantMessage(`${request.input.length} item`)])]);
  };
  await play(new Agent({ name: 'A', model: 'house-model' }), 'Go', { runner: runner({ modelProvider: { getModel } }) });
}

export async function takesTheLastOfSeveralMessages({ play }: Stage) {
  await play(
    new Agent({ name: 'A', model: new ScriptedModel([[assistantMessage('First'), assistantMessage('Last')]]) }),
    'Go',
  );
}

export async function acceptsAnEmptyAnswer({ play }: Stage) {
  await play(new Agent({ name: 'A', model: new ScriptedModel([[], [assistantMessage('')]]) }), 'Go');
}

export async function asksAgainForAnEmptyTypedAnswer({ play }: Stage) {
  const model = new ScriptedModel([[assistantMessage('')], [assistantMessage('{"n":1}')]]);
  await play(new Agent({ name: 'A', model, outputType: z.object({ n: z.number() }) }), 'Go');
}

export async function passesItsErrorsThrough({ fails, perform, note }: Stage) {
  await fails(
    RangeError,
    new Agent({ name: 'A', model: new ScriptedModel([modelError(new RangeError('Out of range'))]) }),
    'Go',
  );
  note(
    await perform(new Agent({ name: 'A', model: new ScriptedModel() }), 'Go').catch(
      (error) => error instanceof UnexpectedModelCallError,
    ),
  );
}

export async function retriesOnItsAdvice({ play, note }: Stage) {
  const model = new ScriptedModel([
    modelError(new Error('Busy'), { suggested: true, retryAfterMs: 1 }),
    [assistantMessage('Done')],
  ]);
  const retry = {
    maxRetries: 1,
    policy: retryPolicies.any(retryPolicies.networkError(), retryPolicies.providerSuggested()),
  };
  await play(new Agent({ name: 'A', model, modelSettings: { retry } }), 'Go', { maxTurns: 1 });
  note(model.calls.length);
}
