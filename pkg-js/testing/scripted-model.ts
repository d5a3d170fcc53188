import { copy } from '../copy.js';
import type {
  Loose,
  Model,
  ModelRequest,
  ModelResponse,
  ModelRetryAdvice,
  ModelRetryAdviceRequest,
  OutputModelItem,
  StreamEvent,
} from '../types/index.js';
import { Usage } from '../usage.js';
import { CallLog } from './call-log.js';
import {
  InvalidScriptedModelStepError,
  type InvalidScriptedModelStepReason,
  ScriptedModelRequestAbortedError,
  UnconsumedModelStepsError,
  UnexpectedModelCallError,
} from './errors.js';
import type { RecordedModelCall, ScriptedModelInput, ScriptedModelRetryAdvice, ScriptedModelStep } from './steps.js';

type Taken = { step: ScriptedModelStep; index: number; call(): RecordedModelCall };

/**
 * A model that follows a script, one step a call, and records what it was asked.
 *
 * @example
 * const model = ScriptedModel.repeating([functionCall('search', { query: 'again' })]);
 * const agent = new Agent({ name: 'Runaway', model, tools: [search] });
 * await assert.rejects(run(agent, 'Go', { maxTurns: 3 }), MaxTurnsExceededError);
 * assert.equal(model.calls.length, 3);
 */
export class ScriptedModel implements Model {
  /** Set it to test `limits.costUsd`. */
  declare price?: Model['price'];
  private readonly steps: ScriptedModelStep[] = [];
  private readonly recorded = new CallLog();
  private readonly advice = new Map<unknown, ScriptedModelRetryAdvice | undefined>();
  private endless?: ScriptedModelStep;

  constructor(inputs: Iterable<ScriptedModelInput> = []) {
    this.enqueue(...inputs);
  }

  /** A model that never runs out: every call gets `input`. Leave `callId` out of its tool calls, to get fresh ones. */
  static repeating(input: ScriptedModelInput): ScriptedModel {
    const model = new ScriptedModel();
    model.endless = toStep(input, 0);
    return model;
  }

  get calls(): readonly RecordedModelCall[] {
    return this.recorded.all();
  }

  get firstCall(): RecordedModelCall | undefined {
    return this.recorded.at(0);
  }

  get lastCall(): RecordedModelCall | undefined {
    return this.recorded.at(-1);
  }

  get remainingSteps(): number {
    return this.steps.length;
  }

  enqueue(...inputs: ScriptedModelInput[]): void {
    this.steps.push(...inputs.map(toStep));
  }

  /** Throws if a step is still unused. */
  assertComplete(): void {
    if (this.steps.length) throw new UnconsumedModelStepsError(this.steps.length);
  }

  async getResponse(request: ModelRequest): Promise<ModelResponse> {
    return this.reply(request, this.take(request, false));
  }

  async *getStreamedResponse(request: ModelRequest): AsyncIterable<StreamEvent> {
    const taken = this.take(request, true);
    const { step, index, call } = taken;
    const events =
      step.type === 'stream'
        ? step.events
        : step.type === 'stream_responder'
          ? await step.respond(call())
          : eventsOf(await this.reply(request, taken));
    if (!isIterable(events)) throw invalid('invalid_stream', { callIndex: index, stepType: step.type });
    for await (const event of events) {
      throwIfAborted(request, index);
      yield event;
    }
  }

  async getRetryAdvice(request: ModelRetryAdviceRequest): Promise<ModelRetryAdvice | undefined> {
    const advice = this.advice.get(request.error);
    return typeof advice === 'function' ? advice(request) : advice;
  }

  private take(request: ModelRequest, streamed: boolean): Taken {
    throwIfAborted(request);
    const [index, call] = this.recorded.add(request, streamed);
    const step = this.steps.shift() ?? this.endless;
    if (!step) throw new UnexpectedModelCallError(call());
    return { step, index, call };
  }

  private async reply(request: ModelRequest, { step, index, call }: Taken): Promise<ModelResponse> {
    const place = { callIndex: index, stepType: step.type };
    if (step.type === 'stream' || step.type === 'stream_responder') throw invalid('incompatible_call', place);
    if (step.type === 'error') {
      this.advice.set(step.error, step.retryAdvice);
      throw step.error;
    }
    const given = step.type === 'responder' ? await step.respond(call()) : step.response;
    throwIfAborted(request, index);
    if (!isResponse(given)) throw invalid('invalid_response', place);

    const number = index + 1;
    const response = Array.isArray(given) ? { output: given, usage: new Usage({ requests: 1 }) } : given;
    const output = copy(response.output).map((item, at) =>
      item.type === 'function_call' && !item.callId ? { ...item, callId: `call_${number}_${at + 1}` } : item,
    );
    return { responseId: `scripted-response-${number}`, ...response, output };
  }
}

function throwIfAborted(request: ModelRequest, callIndex?: number): void {
  if (request.signal?.aborted) throw new ScriptedModelRequestAbortedError(callIndex);
}

function* eventsOf({ responseId = '', output, ...rest }: ModelResponse): Iterable<StreamEvent> {
  yield { type: 'response_started' };
  for (const item of output) {
    if (!('role' in item) || item.role !== 'assistant') continue;
    for (const part of item.content) {
      if (part.type === 'output_text') yield { type: 'output_text_delta', itemId: item.id, delta: part.text };
    }
  }
  yield { type: 'response_done', response: { ...rest, id: responseId, output: output as OutputModelItem[] } };
}

function isResponse(value: Loose): boolean {
  return Array.isArray(value) || (Array.isArray(value?.output) && Boolean(value.usage));
}

function isIterable(value: Loose): boolean {
  return typeof value === 'object' && Boolean(value?.[Symbol.iterator] ?? value?.[Symbol.asyncIterator]);
}

function faultOf(step: Loose): InvalidScriptedModelStepReason | false {
  switch (step?.type) {
    case 'response':
      return 'response' in step ? !isResponse(step.response) && 'invalid_response' : 'missing_response';
    case 'error':
      return !('error' in step) && 'missing_error';
    case 'responder':
    case 'stream_responder':
      return typeof step.respond !== 'function' && 'missing_responder';
    case 'stream':
      return !isIterable(step.events) && 'invalid_stream';
    default:
      return step?.type ? 'unknown_step_type' : 'invalid_input';
  }
}

function toStep(input: Loose, inputIndex: number): ScriptedModelStep {
  const step = Array.isArray(input) || (input?.output && !input.type) ? { type: 'response', response: input } : input;
  const fault = faultOf(step);
  if (fault) throw invalid(fault, { inputIndex, stepType: step?.type });
  return step.type === 'response' ? copy(step) : step;
}

function invalid(
  reason: InvalidScriptedModelStepReason,
  place: { inputIndex?: number; callIndex?: number; stepType?: string },
): Error {
  const cure =
    reason === 'incompatible_call'
      ? 'A stream step needs a run with `stream: true`.'
      : 'A step is a list of items, such as [assistantMessage("Hi")], or comes from modelResponse and its kin.';
  const message = `Step ${(place.inputIndex ?? place.callIndex ?? 0) + 1} of the script is unfit (${reason}). ${cure}`;
  return new InvalidScriptedModelStepError({ reason, message, ...place });
}
