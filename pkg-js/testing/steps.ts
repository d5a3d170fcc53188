import type {
  AssistantMessageItem,
  Awaitable,
  FunctionCallItem,
  ModelRequest,
  ModelResponse,
  ModelRetryAdvice,
  ModelRetryAdviceRequest,
  ProviderData,
  StreamEvent,
} from '../types/index.js';

export type RecordedModelCall = Readonly<{ index: number; streamed: boolean; request: Readonly<ModelRequest> }>;
export type ScriptedModelResponse = ModelResponse | ModelResponse['output'];
export type ScriptedModelStream = Iterable<StreamEvent> | AsyncIterable<StreamEvent>;
export type ScriptedModelRetryAdvice =
  ModelRetryAdvice | ((request: ModelRetryAdviceRequest) => Awaitable<ModelRetryAdvice | undefined>);

export type ScriptedModelStep =
  | { type: 'response'; response: ScriptedModelResponse }
  | { type: 'error'; error: unknown; retryAdvice?: ScriptedModelRetryAdvice }
  | { type: 'responder'; respond: (call: RecordedModelCall) => Awaitable<ScriptedModelResponse> }
  | { type: 'stream'; events: ScriptedModelStream }
  | { type: 'stream_responder'; respond: (call: RecordedModelCall) => Awaitable<ScriptedModelStream> };

/** What one model call does. A bare list of items is a reply. */
export type ScriptedModelInput = ScriptedModelStep | ScriptedModelResponse;

export function modelResponse(response: ScriptedModelResponse): ScriptedModelStep {
  return { type: 'response', response };
}

/** A call that throws `error`. */
export function modelError(error: unknown, retryAdvice?: ScriptedModelRetryAdvice): ScriptedModelStep {
  return { type: 'error', error, retryAdvice };
}

/** A reply that depends on the request. */
export function modelResponder(
  respond: (call: RecordedModelCall) => Awaitable<ScriptedModelResponse>,
): ScriptedModelStep {
  return { type: 'responder', respond };
}

/** Exactly these events, for a streamed run. */
export function modelStream(events: ScriptedModelStream): ScriptedModelStep {
  return { type: 'stream', events };
}

/** Events that depend on the request, for a streamed run. */
export function modelStreamResponder(
  respond: (call: RecordedModelCall) => Awaitable<ScriptedModelStream>,
): ScriptedModelStep {
  return { type: 'stream_responder', respond };
}

export type AssistantMessageOptions = Pick<AssistantMessageItem, 'id' | 'phase' | 'providerData'>;
export type FunctionCallOptions = { callId?: string; id?: string; providerData?: ProviderData };

/** A text answer. */
export function assistantMessage(text: string, options: AssistantMessageOptions = {}): AssistantMessageItem {
  return {
    type: 'message',
    role: 'assistant',
    status: 'completed',
    ...options,
    content: [{ type: 'output_text', text }],
  };
}

/** A tool call. Without a `callId`, the model gives it a fresh one each time it is sent. */
export function functionCall(
  name: string,
  args: string | Record<string, unknown> = {},
  options: FunctionCallOptions = {},
): FunctionCallItem {
  const { callId = '', id = options.callId, providerData } = options;
  const text = typeof args === 'string' ? args : JSON.stringify(args);
  return { type: 'function_call', name, callId, id, status: 'completed', arguments: text, providerData };
}
