// Reaching a model through an object of the caller's, and the caller's say in retries.
import { outputOf } from '../../agent.js';
import { copy } from '../../copy.js';
import type { Loose, Model, ModelRequest, ModelResponse } from '../../types/index.js';
import { describeThrown, toError } from '../failure.js';
import type { LiveRun } from '../live-run.js';
import type { Offer } from '../offer.js';
import { Send } from '../protocol.js';
import type { ANSWERED, Question } from '../question.js';
import { observed } from './observed.js';
import { pacer } from './pacer.js';

async function requestOf(run: LiveRun, data: Loose, signal: AbortSignal): Promise<ModelRequest> {
  const offer = run.offer as Offer;
  run.history = (run.history ?? []).slice(0, data.held).concat(data.items);
  const note = data.note ? [{ type: 'message', role: 'user', content: data.note } as const] : [];
  const { model } = offer;
  const output = outputOf(offer.agent).declaration;
  const modelSettings = { ...offer.settings, toolChoice: data.toolChoice ?? undefined };
  if (data.maxTokens) modelSettings.maxTokens = data.maxTokens;
  const functions = offer.tools.map(({ type, name, description, parameters, strict, outputSchema, providerData }) => {
    return {
      type,
      name,
      description,
      parameters,
      strict,
      ...(outputSchema && { outputSchema }),
      ...(providerData && { providerData }),
    };
  });
  return {
    systemInstructions: data.instructions ?? undefined,
    prompt: offer.agent.prompt && (await offer.agent.getPrompt(run.context)),
    input: [...run.history, ...note],
    modelSettings,
    tools: [...functions, ...offer.hosted],
    handoffs: offer.handoffs.map(({ toolName, toolDescription, inputJsonSchema, strictJsonSchema }) => {
      return { toolName, toolDescription, inputJsonSchema, strictJsonSchema };
    }),
    outputType: output ? ({ type: 'json_schema', ...output } as Loose) : 'text',
    tracing: false,
    signal,
    ...(data.maxTokens && model.outputLimit && { isClamped: true }),
  };
}

/** Answers with each piece of streamed text, then the response. */
export function customModel(run: LiveRun, data: Loose, question: Question): typeof ANSWERED {
  const model: Model = run.offer?.model;
  let hasReasoned = false;
  const stream = async (request: ModelRequest): Promise<Partial<ModelResponse>> => {
    let response = {};
    const pace = pacer(run);
    for await (const event of model.getStreamedResponse(request)) {
      if (question.isCancelled) break;
      run.emitRaw(event);
      hasReasoned ||= event.type === 'reasoning_delta' && event.delta !== '';
      if (event.type === 'response_done') response = { ...copy(event.response), responseId: event.response.id };
      else run.tree.send(Send.text, question.id, event.type === 'output_text_delta' ? event.delta : '');
      const wait = pace(0);
      if (wait) await wait;
    }
    return response;
  };
  const call = async (): Promise<void> => {
    const request = await requestOf(run, data, question.signal);
    try {
      const { output, usage, responseId, requestId } = await (run.sink ? stream(request) : model.getResponse(request));
      question.answer({ output, usage: usage && countsOf(usage), responseId, requestId });
    } catch (error) {
      // All but the first and the last are the AI SDK's names.
      const { status, statusCode, isRetryable, responseBody, responseHeaders, wastedUsage } = Object(error);
      question.answer({
        cause: run.tree.keep(error),
        message: describeThrown(error),
        status: status ?? statusCode,
        isRetryable: isRetryable === true,
        body: typeof responseBody === 'string' ? responseBody : undefined,
        headers: Object.entries(responseHeaders ?? {})
          .flat()
          .join('\n'),
        usage: wastedUsage && countsOf(wastedUsage),
        hasReasoned,
      });
    }
  };
  return observed(question, () => call().catch((error) => question.fail(error)));
}

function countsOf({ inputTokens, outputTokens, inputTokensDetails, outputTokensDetails }: Loose): object {
  const sum = (details: Loose, key: string): number =>
    [details].flat().reduce((total, each) => total + (each?.[key] ?? 0), 0);
  return {
    inputTokens,
    outputTokens,
    cachedTokens: sum(inputTokensDetails, 'cached_tokens'),
    cacheWriteTokens: sum(inputTokensDetails, 'cache_write_tokens'),
    reasoningTokens: sum(outputTokensDetails, 'reasoning_tokens'),
  };
}

export async function retryPolicy(run: LiveRun, data: Loose): Promise<unknown> {
  const { settings, model } = run.offer as Offer;
  const { attempt, isNetworkError, suggested } = data;
  const error: Loose = toError(data.error, run.tree.thrown);
  const retryAfterMs = data.retryAfterMs ?? undefined;
  const stream = Boolean(run.sink);
  const request = { modelSettings: settings, input: run.history ?? [] };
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
