// What an AI SDK language model answered, as history items and usage.
import { ContextOverflowError, ModelProviderError } from '../errors.js';
import { toBase64, toText } from '../tool-output.js';
import type { Loose, OutputModelItem } from '../types/index.js';
import { Usage } from '../usage.js';
import { toInput } from './prompt.js';

/** The members of `doGenerate`'s result that matter here. A stream is gathered into the same. */
export type Reply = {
  content: Loose[];
  finishReason?: Loose;
  usage?: Loose;
  structuredOutputText?: string;
  response?: { id?: string };
};

const BROKEN_OFF = /^(error|interrupted|network_error|abort|insufficient_system_resource)$/;
const PAUSED = /^(pause_turn|compaction)$/;

export function toOutput({ content, finishReason, usage, structuredOutputText: answer }: Reply): OutputModelItem[] {
  const reason = finishReason?.unified ?? finishReason;
  // The SDK's unified reasons make a paused or broken reply look whole.
  const raw = finishReason?.raw ?? reason;
  const billed = (error: Error): Error => Object.assign(error, { wastedUsage: toUsage(usage) });
  if (BROKEN_OFF.test(reason) || BROKEN_OFF.test(raw)) {
    throw billed(new ModelProviderError(`The model's reply ended early (${raw}).`));
  }
  if (raw === 'model_context_window_exceeded') {
    throw billed(new ContextOverflowError("The reply filled the model's context window."));
  }
  const items: Loose[] = [];
  for (const part of content) addPart(items, part);
  // It is given when drafts came before the answer, which a run looks for in the last message.
  const last = items.findLast((item) => item.type === 'message');
  if (answer && last?.content.map((part: Loose) => part.text).join('') !== answer) {
    items.push(message([{ type: 'output_text', text: answer }]));
  }
  if (reason === 'content-filter') {
    const refusal = { type: 'refusal', refusal: raw };
    return [...items.filter((item) => item.type !== 'function_call'), message([refusal])];
  }
  if (PAUSED.test(raw)) return items.map((item) => (item.role ? { ...item, phase: 'commentary' } : item));
  if (reason === 'length') {
    const spoken = items.filter((item) => item.status);
    // The limit may have been spent on reasoning alone.
    if (!spoken.length) items.push({ ...message([]), status: 'incomplete' });
    for (const item of spoken) item.status = 'incomplete';
  }
  return items;
}

function message(content: object[]): Loose {
  return { type: 'message', role: 'assistant', status: 'completed', content };
}

/** A provider's metadata holds signatures and ids that it needs back, so it is kept under `providerData.aiSdk`. */
function addPart(items: Loose[], part: Loose): void {
  const { type, text, providerMetadata: aiSdk } = part;
  const kept = aiSdk && { providerData: { aiSdk } };
  if (type === 'text') {
    if (!text && !aiSdk) return;
    const last = items.at(-1);
    const isSameMessage = last?.type === 'message' && itemIdIn(last.content[0].providerData?.aiSdk) === itemIdIn(aiSdk);
    if (!isSameMessage) items.push(message([]));
    items.at(-1).content.push({ type: 'output_text', text, ...kept });
  } else if (type === 'reasoning') {
    items.push({ type, content: [{ type: 'input_text', text }], providerData: { aiSdk: aiSdk ?? {} } });
  } else if (type === 'tool-call' && !part.providerExecuted) {
    const call = { callId: part.toolCallId, name: part.toolName, arguments: part.input || '{}' };
    items.push({ type: 'function_call', ...call, status: 'completed', ...kept });
  } else if (type === 'tool-approval-request') {
    throw new ModelProviderError('A provider-run tool asked for approval, which a run cannot give. Switch that off.');
  } else if (type !== 'source' && !part.preliminary) {
    items.push({ type: 'unknown', providerData: { aiSdk: toPromptPart(part) } });
  }
}

function itemIdIn(metadata: Record<string, Loose> = {}): unknown {
  return Object.values(metadata)[0]?.itemId;
}

/** A part that a run has no use for, such as a provider-run tool's, in the form in which it goes back. */
function toPromptPart({ providerMetadata: providerOptions, result, isError, ...part }: Loose): object {
  if (part.type === 'tool-call') part.input = toInput(part.input);
  else if (part.type === 'tool-result') part.output = { type: isError ? 'error-json' : 'json', value: result };
  else if (part.data instanceof Uint8Array) part.data = toBase64(part.data);
  else if (part.data?.data instanceof Uint8Array) part.data = { type: 'data', data: toBase64(part.data.data) };
  return { ...part, providerOptions };
}

/** Undefined if the provider gave no count, so that the run estimates it. */
export function toUsage(usage: Loose): Usage | undefined {
  const { inputTokens: input, outputTokens: output } = usage ?? {};
  const [inputTokens, outputTokens] = [input, output].map((count) => count?.total ?? count);
  if (!Number.isFinite(inputTokens) || !Number.isFinite(outputTokens)) return;
  return new Usage({
    inputTokens,
    outputTokens,
    inputTokensDetails: {
      cached_tokens: input.cacheRead ?? usage.cachedInputTokens ?? 0,
      ...(input.cacheWrite && { cache_write_tokens: input.cacheWrite }),
    },
    outputTokensDetails: { reasoning_tokens: output.reasoning ?? usage.reasoningTokens ?? 0 },
  });
}

/** Puts a stream's parts together as one reply. */
export class ReplyGatherer {
  private readonly reply: Reply = { content: [] };
  private readonly blocks = new Map<string, Loose>();

  add(part: Loose): void {
    const { reply } = this;
    const [kind, phase] = part.type.split('-');
    if ((kind === 'text' || kind === 'reasoning') && phase !== 'file') this.addToBlock(kind, phase, part);
    else if (part.type === 'error') throw toError(part.error);
    else if (part.type === 'finish') Object.assign(reply, { finishReason: part.finishReason, usage: part.usage });
    else if (part.type === 'response-metadata') reply.response = { id: part.id ?? reply.response?.id };
    else if (/^(tool-(call|result|approval-request)|(reasoning-)?file|custom)$/.test(part.type))
      reply.content.push(part);
  }

  private addToBlock(type: string, phase: string, { id, delta = '', providerMetadata }: Loose): void {
    let block = this.blocks.get(type + id);
    if (!block || phase === 'start') {
      block = { type, text: '' };
      this.blocks.set(type + id, block);
      this.reply.content.push(block);
    }
    block.text += delta;
    if (providerMetadata) block.providerMetadata = providerMetadata;
  }

  /** When a connection just closes, most providers still send `finish`, with no reason of the model's in it. */
  finish(): Reply {
    const reason = this.reply.finishReason;
    if (reason && reason !== 'unknown' && !(reason.unified === 'other' && !reason.raw)) return this.reply;
    throw new ModelProviderError("The model's stream ended before its reply was finished.");
  }
}

function toError(error: Loose): unknown {
  if (error instanceof Error) return error;
  const message = error?.message ?? error?.error?.message ?? toText(error);
  return new ModelProviderError(message, { status: error?.statusCode, cause: error });
}
