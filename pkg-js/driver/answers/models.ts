// Reaching a model: over HTTP, or through an object of the caller's.
import { outputOf } from '../../agent.js';
import { copy } from '../../copy.js';
import type { RunStep } from '../../report.js';
import type { Loose, Model, ModelRequest, ModelResponse } from '../../types/index.js';
import { describeThrown, toError } from '../failure.js';
import type { LiveRun } from '../live-run.js';
import { Send } from '../protocol.js';
import { ANSWERED, type Question } from '../question.js';
import type { Offer } from './agent.js';

/** A larger chunk goes in slices, so that an oversized reply is refused before wasm holds a copy of it. */
const SLICE_BYTES = 1 << 20;

const ignore = (): void => {};

function observed(run: LiveRun, question: Question, work: () => Promise<void>): typeof ANSWERED {
  const { observers, steps } = run.tree;
  const isOwn = ({ kind, parentId }: RunStep): boolean => kind === 'model' && parentId === `run-${run.state.index}`;
  (observers ? run.around([...steps.values()].find(isOwn), work) : work()).catch((error) => question.fail(error));
  return ANSWERED;
}

/** Answers with the response's head, then each chunk, then null. */
export function fetchModel(run: LiveRun, { url, headers }: Loose, question: Question): typeof ANSWERED {
  const { tree, sink } = run;
  return observed(run, question, async () => {
    try {
      const behind = sink?.room();
      if (behind) await behind;
      // Called as a plain function: browsers refuse a `fetch` whose `this` is some other object.
      const own: typeof fetch | undefined = run.offer?.model.fetch;
      // Wrappers expect a string. The platform is much faster with the bytes.
      const body = (own ? new TextDecoder().decode(question.body) : question.body) as BodyInit;
      const init = { method: 'POST', headers, body, signal: question.signal, redirect: 'manual' } as const;
      const response = await (own ?? fetch)(url, init);
      const reader = response.body?.getReader();
      const release = (): unknown => reader?.cancel().catch(ignore);
      if (question.cancelled) return void release();
      question.onCancel = release;
      run.spareBuffer = question.body?.buffer;
      const head = { status: response.status, headers: {} as Record<string, string> };
      for (const [name, value] of response.headers as Loose) head.headers[name] = value;
      tree.send(Send.json, question.id, JSON.stringify(head));
      while (reader && !question.cancelled) {
        const { done, value } = await reader.read();
        if (done) break;
        for (let at = 0; at < value.length && !question.cancelled; at += SLICE_BYTES) {
          tree.sendBytes(question.id, value.length > SLICE_BYTES ? value.subarray(at, at + SLICE_BYTES) : value);
        }
        const behind = sink?.room();
        if (behind) await behind;
      }
      if (!question.cancelled) question.onCancel = undefined;
      question.answer(null);
    } catch (error) {
      // Node says only "fetch failed", and keeps the reason as the cause.
      const cause = (error as Loose)?.cause;
      question.fail(
        describeThrown(error) + (cause ? ` (${describeThrown(cause.message || cause.code || cause)})` : ''),
      );
    }
  });
}

async function requestOf(run: LiveRun, data: Loose, signal: AbortSignal): Promise<ModelRequest> {
  const offer = run.offer as Offer;
  offer.history = offer.history.slice(0, data.held).concat(data.items);
  const note = data.note ? [{ type: 'message', role: 'user', content: data.note } as const] : [];
  const output = outputOf(offer.agent).declaration;
  const modelSettings = { ...offer.settings, toolChoice: data.toolChoice ?? undefined };
  if (data.maxTokens) modelSettings.maxTokens = data.maxTokens;
  const functions = offer.tools.map(({ type, name, description, parameters, strict, providerData }) => {
    return { type, name, description, parameters, strict, ...(providerData && { providerData }) };
  });
  return {
    systemInstructions: data.instructions ?? undefined,
    prompt: offer.agent.prompt && (await offer.agent.getPrompt(run.context)),
    input: [...offer.history, ...note],
    modelSettings,
    tools: [...functions, ...offer.hosted],
    handoffs: offer.handoffs.map(({ toolName, toolDescription, inputJsonSchema, strictJsonSchema }) => {
      return { toolName, toolDescription, inputJsonSchema, strictJsonSchema };
    }),
    outputType: output ? ({ type: 'json_schema', ...output } as Loose) : 'text',
    tracing: false,
    signal,
  };
}

/** Answers with each piece of streamed text, then the response. */
export function customModel(run: LiveRun, data: Loose, question: Question): typeof ANSWERED {
  const model: Model = run.offer?.model;
  let hasReasoned = false;
  const stream = async (request: ModelRequest): Promise<Partial<ModelResponse>> => {
    let response = {};
    for await (const event of model.getStreamedResponse(request)) {
      if (question.cancelled) break;
      run.emitRaw(event);
      hasReasoned ||= event.type === 'reasoning_delta' && event.delta !== '';
      if (event.type === 'response_done') response = { ...copy(event.response), responseId: event.response.id };
      else run.tree.send(Send.text, question.id, event.type === 'output_text_delta' ? event.delta : '');
      const behind = run.sink?.room();
      if (behind) await behind;
    }
    return response;
  };
  return observed(run, question, async () => {
    const request = await requestOf(run, data, question.signal);
    try {
      const { output, usage, responseId, requestId } = await (run.sink ? stream(request) : model.getResponse(request));
      question.answer({ output, usage: usage && countsOf(usage), responseId, requestId });
    } catch (error) {
      const status = (error as Loose)?.status ?? (error as Loose)?.statusCode;
      const isRetryable = (error as Loose)?.isRetryable === true;
      question.answer({
        cause: run.tree.keep(error),
        message: describeThrown(error),
        status,
        isRetryable,
        hasReasoned,
      });
    }
  });
}

function countsOf({ inputTokens, outputTokens, inputTokensDetails, outputTokensDetails }: Loose): object {
  const sum = (details: Loose, key: string): number =>
    [details].flat().reduce((total, each) => total + (each?.[key] ?? 0), 0);
  const cachedTokens = sum(inputTokensDetails, 'cached_tokens');
  return { inputTokens, outputTokens, cachedTokens, reasoningTokens: sum(outputTokensDetails, 'reasoning_tokens') };
}

export async function retryPolicy(run: LiveRun, data: Loose): Promise<unknown> {
  const { settings, model } = run.offer as Offer;
  const { attempt, isNetworkError, suggested } = data;
  const error: Loose = toError(data.error, run.tree.thrown);
  const retryAfterMs = data.retryAfterMs ?? undefined;
  const stream = Boolean(run.sink);
  const request = { modelSettings: settings, input: run.offer?.history };
  const providerAdvice = model.protocol
    ? { suggested, retryAfterMs }
    : await model.getRetryAdvice?.({ request, error, stream, attempt });
  const statusCode = error?.status ?? error?.statusCode;
  const normalized = { statusCode, errorCode: error?.code, retryAfterMs, isNetworkError, isAbort: false };
  const decision = await settings.retry?.policy?.({
    error,
    attempt,
    maxRetries: settings.retry.maxRetries ?? 2,
    stream,
    providerAdvice,
    normalized: { ...normalized, ...providerAdvice?.normalized },
  });
  return typeof decision === 'object' ? { retry: decision.retry, delayMs: decision.delayMs } : { retry: decision };
}
