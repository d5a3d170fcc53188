import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, ModelTimeoutError, retryPolicies, run, type StreamedRunResult, tool } from '@openai/agents';
import { none, simple } from '../harness/fixtures.ts';
import { type Any, call, fail, hang, type Stage, say } from '../harness/stage.ts';

const outcome = (result: unknown) => ({ cancelled: (result as StreamedRunResult<Any, Any>).cancelled });
const failure = (error: Error) => error.name;

export async function makesNoCallOnceAborted({ model, perform, differs, stream }: Stage) {
  const ended = perform(new Agent({ name: 'A', model: model() }), 'Go', { signal: AbortSignal.abort() });
  differs('abort-at-once', await ended.then(outcome, failure), {
    peer: 'Error',
    flyball: stream ? { cancelled: true } : 'AbortError',
  });
}

export async function abortsARunningTool({ model, perform, note }: Stage) {
  const controller = new AbortController();
  const wait = tool({
    name: 'wait',
    description: 'Waits.',
    parameters: none,
    execute: async (_args, _context, details) => {
      const signal = details?.signal as AbortSignal;
      setTimeout(() => controller.abort());
      await once(signal, 'abort');
      signal.throwIfAborted();
    },
  });
  const agent = new Agent({ name: 'A', model: model(call('wait')), tools: [wait] });
  note(await perform(agent, 'Go', { signal: controller.signal }).then(outcome, failure));
}

export async function timesOutASilentModel({ model, fails }: Stage) {
  await fails(ModelTimeoutError, new Agent({ name: 'A', model: model(hang), modelSettings: { timeoutMs: 750 } }), 'Go');
}

export async function reportsAProvidersRefusal({ model, fails }: Stage) {
  await fails(Error, new Agent({ name: 'A', model: model(fail(400)) }), 'Go');
}

export async function retriesByPolicyWithoutUsingATurn({ model, play }: Stage) {
  const retry = {
    maxRetries: 2,
    backoff: { initialDelayMs: 1, jitter: false },
    policy: retryPolicies.httpStatus([503]),
  };
  await play(new Agent({ name: 'A', model: model(fail(503), fail(503), say('Up')), modelSettings: { retry } }), 'Go', {
    maxTurns: 1,
  });
}

export async function streamsText({ model, note }: Stage) {
  const agent = new Agent({
    name: 'A',
    model: model([say('Looking. '), call('log')], say('Found it')),
    tools: [simple('log')],
  });
  const result = await run(agent, 'Go', { stream: true, maxTurns: 4 });
  for await (const text of result.toTextStream() as Any) note(text);
  await result.completed;
  note(
    result.finalOutput,
    result.currentAgent?.name,
    result.currentTurn,
    result.maxTurns,
    result.cancelled,
    result.error,
  );
}

export async function finishesAStreamThatNobodyReads({ model, note }: Stage) {
  const result = await run(
    new Agent({ name: 'A', model: model(call('log'), say('Done')), tools: [simple('log')] }),
    'Go',
    { stream: true },
  );
  await result.completed;
  note(result.finalOutput);
}

export async function cancelsWhenTheReaderLeaves({ model, note }: Stage) {
  const result = await run(
    new Agent({ name: 'A', model: model(call('log'), hang), tools: [simple('log', () => sleep(200))] }),
    'Go',
    { stream: true },
  );
  for await (const event of result) if (event.type === 'run_item_stream_event') break;
  await result.completed;
  note(result.cancelled, result.error);
}

export async function pipesTextToNode({ model, note }: Stage) {
  const result = await run(new Agent({ name: 'A', model: model(say('Piped text')) }), 'Go', { stream: true });
  note(await text(result.toTextStream({ compatibleWithNodeStreams: true })));
}

export async function failsAStreamInThreePlaces({ model, note }: Stage) {
  const result = await run(new Agent({ name: 'A', model: model(call('log')), tools: [simple('log')] }), 'Go', {
    stream: true,
    maxTurns: 1,
  });
  const rejected = result.completed.catch((error) => error);
  const thrown = await text(result.toTextStream() as Any).catch((error) => error);
  note(thrown.name, thrown === (await rejected), thrown === result.error);
}
