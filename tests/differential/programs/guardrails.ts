import { setTimeout as sleep } from 'node:timers/promises';
import {
  Agent,
  defineToolInputGuardrail,
  defineToolOutputGuardrail,
  GuardrailExecutionError,
  InputGuardrailTripwireTriggered,
  OutputGuardrailTripwireTriggered,
  ToolCallError,
  tool,
  ToolGuardrailFunctionOutputFactory as Verdict,
} from '@openai/agents';
import { z } from 'zod';
import { boom, none, simple, verdict } from '../harness/fixtures.ts';
import { call, type Stage, sameType, say } from '../harness/stage.ts';

export async function listsTheRunnersThenTheAgents({ model, play, runner }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(say('Fine')),
    inputGuardrails: [verdict('agent in', false)],
    outputGuardrails: [verdict('agent out', false)],
  });
  await play(agent, 'Go', {
    runner: runner({
      inputGuardrails: [verdict('runner in', false)],
      outputGuardrails: [verdict('runner out', false)],
    }),
  });
}

export async function blocksBeforeTheModelIsCalled({ model, fails }: Stage) {
  const inputGuardrails = [verdict('fine', false), verdict('first', true), verdict('second', true)].map((each) => ({
    ...each,
    runInParallel: false,
  }));
  await fails(
    InputGuardrailTripwireTriggered,
    new Agent({ name: 'A', model: model(say('No')), inputGuardrails }),
    'Go',
  );
}

export async function holdsToolsUntilInputPasses({ model, play, fails, note, requested }: Stage) {
  const agent = (tripwireTriggered: boolean) =>
    new Agent({
      name: 'A',
      model: model(call('pay'), say('Paid')),
      tools: [simple('pay', () => note('paid'))],
      inputGuardrails: [
        {
          name: 'slow',
          execute: async ({ input, agent }) => {
            await requested();
            await sleep(200);
            note('checked', input, agent.name);
            return { tripwireTriggered, outputInfo: null };
          },
        },
      ],
    });
  await play(agent(false), 'Go');
  await fails(InputGuardrailTripwireTriggered, agent(true), 'Go');
}

export async function checksOnlyTheFirstInputAndLastOutput({ model, play }: Stage) {
  const b = new Agent({
    name: 'B',
    model: model(say('Done')),
    inputGuardrails: [verdict('b in', true)],
    outputGuardrails: [verdict('b out', false)],
  });
  await play(
    new Agent({
      name: 'A',
      model: model(call('transfer_to_B')),
      handoffs: [b],
      outputGuardrails: [verdict('a out', true)],
    }),
    'Go',
  );
}

export async function blocksATypedOutput({ model, fails, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model(say({ risk: 9 })),
    outputType: z.object({ risk: z.number() }),
    outputGuardrails: [
      {
        name: 'risky',
        execute: async ({ agentOutput, details }) => {
          sameType<typeof agentOutput, { risk: number }>(true);
          note(details?.modelResponse?.output.length, details?.output?.length);
          return { tripwireTriggered: agentOutput.risk > 5, outputInfo: agentOutput };
        },
      },
    ],
  });
  await fails(OutputGuardrailTripwireTriggered, agent, 'Go');
}

export async function reportsAGuardrailThatThrows({ model, fails }: Stage) {
  const broken = { name: 'broken', execute: async () => boom() };
  await fails(
    GuardrailExecutionError,
    new Agent({ name: 'A', model: model(), inputGuardrails: [{ ...broken, runInParallel: false }] }),
    'Go',
  );
  await fails(
    GuardrailExecutionError,
    new Agent({ name: 'A', model: model(say('Hi')), outputGuardrails: [broken] }),
    'Go',
  );
}

export async function rejectsAToolsInput({ model, play, note }: Stage) {
  const send = tool({
    name: 'send',
    description: 'Sends.',
    parameters: z.object({ text: z.string() }),
    execute: ({ text }) => note('sent', text),
    inputGuardrails: [
      defineToolInputGuardrail({ name: 'first', run: async () => Verdict.allow('seen') }),
      defineToolInputGuardrail({
        name: 'secrets',
        run: async ({ toolCall }) =>
          toolCall.arguments.includes('key') ? Verdict.rejectContent('No secrets.') : Verdict.allow(),
      }),
    ],
  });
  await play(
    new Agent({
      name: 'A',
      model: model(call('send', { text: 'key' }), call('send', { text: 'hi' }), say('Sent')),
      tools: [send],
    }),
    'Go',
  );
}

export async function replacesAToolsOutput({ model, play }: Stage) {
  const outputGuardrails = [
    defineToolOutputGuardrail({
      name: 'redact',
      run: async ({ output }) => Verdict.rejectContent('Redacted.', output),
    }),
  ];
  const read = tool({
    name: 'read',
    description: 'Reads.',
    parameters: none,
    execute: () => ({ pin: 1234 }),
    outputGuardrails,
  });
  await play(new Agent({ name: 'A', model: model(call('read'), say('Hidden')), tools: [read] }), 'Go');
}

export async function endsTheRunFromAToolGuardrail({ model, fails }: Stage) {
  const stop = [{ name: 'stop', run: async () => Verdict.throwException({ why: 'policy' }) }];
  for (const guardrails of [{ inputGuardrails: stop }, { outputGuardrails: stop }]) {
    const read = tool({ name: 'read', description: 'Reads.', parameters: none, execute: () => 'data', ...guardrails });
    await fails(ToolCallError, new Agent({ name: 'A', model: model(call('read')), tools: [read] }), 'Go');
  }
}
