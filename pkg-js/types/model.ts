import type { Price } from '../models/price.js';
import type { Usage, UsageData } from '../usage.js';
import type { Awaitable, Loose, ProviderData, TextOutput } from './aliases.js';
import type { AgentInputItem, AgentOutputItem, InputPart, OutputModelItem } from './items.js';
import type { JsonObjectSchema, JsonSchemaDefinition } from './schema.js';
import type { ModelRetryAdvice, ModelSettings } from './settings.js';
import type { FunctionTool, HostedTool } from './tool.js';

export type SerializedTool =
  | Pick<FunctionTool, 'type' | 'name' | 'description' | 'parameters' | 'strict' | 'outputSchema' | 'providerData'>
  | HostedTool;
export type SerializedHandoff = {
  toolName: string;
  toolDescription: string;
  inputJsonSchema: JsonObjectSchema;
  strictJsonSchema: boolean;
};
export type SerializedOutputType = JsonSchemaDefinition | TextOutput;

/** A prompt template stored with OpenAI. */
export type Prompt = { promptId: string; version?: string; variables?: Record<string, string | InputPart> };

export type ModelRequest = {
  systemInstructions?: string;
  input: string | AgentInputItem[];
  modelSettings: ModelSettings;
  tools: SerializedTool[];
  handoffs: SerializedHandoff[];
  outputType: SerializedOutputType;
  /** Always false: flyball does not trace. */
  tracing: boolean | 'enabled_without_data';
  signal?: AbortSignal;
  previousResponseId?: string;
  conversationId?: string;
  prompt?: Prompt;
  /** @internal `maxTokens` is what a budget leaves, not the caller's own setting. */
  isClamped?: true;
};

export type ModelResponse = {
  usage: Usage;
  output: AgentOutputItem[];
  responseId?: string;
  requestId?: string;
  providerData?: ProviderData;
  rawUsage?: Record<string, unknown>;
};

export type ModelRetryAdviceRequest = { request: ModelRequest; error: unknown; stream: boolean; attempt: number };

/** A model of your own. The built-in protocols (`openaiChat` and its kin) need none of this. */
export interface Model {
  /** USD per million tokens. `limits.costUsd` needs it. */
  price?: Price;
  /** Names for observers. */
  modelId?: string;
  provider?: string;
  /** Has a run retry its failures by status, as for a built-in model, with no `modelSettings.retry`. */
  retriedByDefault?: boolean;
  /** @internal The most that a call may write, where that is more than `maxTokens`. */
  outputLimit?(settings: ModelSettings): number | undefined;
  getResponse(request: ModelRequest): Promise<ModelResponse>;
  /** Must end with a `response_done` event. */
  getStreamedResponse(request: ModelRequest): AsyncIterable<StreamEvent>;
  getRetryAdvice?(request: ModelRetryAdviceRequest): Awaitable<ModelRetryAdvice | undefined>;
}

/** Turns a model's name into a model. */
export interface ModelProvider {
  getModel(modelName?: string): Awaitable<Model>;
}

type Event = { providerData?: ProviderData };
export type StreamEventResponseStarted = Event & { type: 'response_started' };
export type StreamEventTextStream = Event & { type: 'output_text_delta'; delta: string; itemId?: string };
export type StreamEventReasoningStream = Event & { type: 'reasoning_delta'; delta: string };
/** One chunk as the provider sent it. */
export type StreamEventGenericItem = Event & { type: 'model'; event: Loose };
export type StreamEventResponseCompleted = Event & {
  type: 'response_done';
  response: Event & {
    id: string;
    requestId?: string;
    usage: UsageData;
    rawUsage?: Record<string, unknown>;
    output: OutputModelItem[];
  };
};

/** The `data` of a `raw_model_stream_event`. */
export type StreamEvent =
  | StreamEventResponseStarted
  | StreamEventTextStream
  | StreamEventReasoningStream
  | StreamEventGenericItem
  | StreamEventResponseCompleted;
export type ResponseStreamEvent = StreamEvent;
