// History items as the prompt of an AI SDK language model, in version 2, 3 or 4 of its specification.
import { UserError } from '../errors.js';
import { isRecord } from '../options.js';
import type { AgentInputItem, Loose, ModelRequest } from '../types/index.js';

export type Version = 2 | 3 | 4;

type Message = { role: string; content: Loose };
type File = { mediaType: string; filename?: string; data?: string; url?: URL; id?: string };

export class PromptWriter {
  /** A run hands over the same item objects each turn, so each is converted once. */
  private readonly converted = new WeakMap<object, Message>();

  constructor(
    private readonly version: Version,
    private readonly provider: string,
  ) {}

  write({ systemInstructions, input }: ModelRequest): Message[] {
    const prompt: Message[] = systemInstructions ? [{ role: 'system', content: systemInstructions }] : [];
    const askers = new Map<string, Message>();
    for (const item of typeof input === 'string' ? [{ role: 'user', content: input } as const] : input) {
      let message = this.converted.get(item);
      if (!message) {
        message = this.toMessage(item);
        this.converted.set(item, message);
      }
      const { role, content } = message;
      const last = prompt.at(-1);
      if (role === 'tool') addResult(prompt, content[0], askers.get(content[0].toolCallId));
      else if (role === 'system') prompt.push({ role, content });
      else if (role !== 'user' && last?.role === role) last.content.push(...content);
      else if (content.length) prompt.push({ role, content: [...content] });
      if (role === 'assistant' && content[0]?.toolCallId) askers.set(content[0].toolCallId, prompt[prompt.length - 1]);
    }
    return prompt;
  }

  private toMessage(item: AgentInputItem & Loose): Message {
    const own = item.providerData?.aiSdk;
    const assistant = (...content: object[]): Message => ({ role: 'assistant', content });
    switch (item.type ?? 'message') {
      case 'message': {
        const parts: Loose[] = typeof item.content === 'string' ? [{ text: item.content }] : item.content;
        if (item.role === 'user') return { role: 'user', content: parts.map((part) => this.toUserPart(part)) };
        const texts = parts.map(toTextPart).filter((part) => part.text || part.providerOptions);
        if (item.role === 'assistant') return assistant(...texts);
        return { role: 'system', content: texts.map((part) => part.text).join('') };
      }
      case 'reasoning': {
        // Reasoning from a model of another kind has no signature that this one would accept.
        const text = item.content.map((part: Loose) => part.text).join('');
        return own ? assistant({ type: 'reasoning', text, providerOptions: own }) : assistant();
      }
      case 'function_call': {
        const { callId: toolCallId, name: toolName } = item;
        return assistant({
          type: 'tool-call',
          toolCallId,
          toolName,
          input: toInput(item.arguments),
          providerOptions: own,
        });
      }
      case 'function_call_result': {
        const output = this.toOutput(item.output);
        return {
          role: 'tool',
          content: [{ type: 'tool-result', toolCallId: item.callId, toolName: item.name, output }],
        };
      }
      default:
        return own ? assistant(own) : assistant();
    }
  }

  private toUserPart(part: Loose): object {
    if (typeof part.text === 'string') return toTextPart(part);
    const file = fileOf(part);
    const { mediaType, filename } = file;
    if (file.id && this.version < 4) {
      throw new UserError('aisdk: an uploaded file needs AI SDK 7 or later. Give its URL or its data.');
    }
    return { type: 'file', mediaType, filename, data: this.version < 4 ? (file.url ?? file.data) : this.tagged(file) };
  }

  private tagged({ data, url, id }: File): object {
    if (id) return { type: 'reference', reference: { [this.provider.split('.')[0]]: id } };
    return url ? { type: 'url', url } : { type: 'data', data };
  }

  private toOutput(output: Loose): object {
    const parts: Loose[] = typeof output === 'string' ? [{ text: output }] : [output].flat();
    if (parts.every((part) => typeof part.text === 'string')) {
      return { type: 'text', value: parts.map((part) => part.text).join('\n') };
    }
    return { type: 'content', value: parts.map((part) => this.toOutputPart(part)) };
  }

  private toOutputPart(part: Loose): object {
    if (typeof part.text === 'string') return { type: 'text', text: part.text };
    const file = fileOf(part);
    const { mediaType, filename, data, url, id } = file;
    if (this.version === 4) return { type: 'file', mediaType, filename, data: this.tagged(file) };
    if (this.version === 2)
      return data ? { type: 'media', data, mediaType } : { type: 'text', text: String(url ?? id) };
    const kind = mediaType.startsWith('image') ? 'image' : 'file';
    if (id) return { type: kind === 'image' ? 'image-file-id' : 'file-id', fileId: id };
    return url ? { type: `${kind}-url`, url: url.href } : { type: `${kind}-data`, data, mediaType, filename };
  }
}

/** Providers want a result straight after its call, but after a late approval a session has other messages between. */
function addResult(prompt: Message[], result: Loose, asker?: Message): void {
  const place = asker ? prompt.lastIndexOf(asker) + 1 : prompt.length;
  if (prompt[place]?.role === 'tool') prompt[place].content.push(result);
  else prompt.splice(place, 0, { role: 'tool', content: [result] });
}

function toTextPart(part: Loose): { type: 'text'; text: string; providerOptions?: object } {
  return { type: 'text', text: part.text ?? part.refusal ?? '', providerOptions: part.providerData?.aiSdk };
}

/** Providers insist on an object, also where the model wrote something else and was told so. */
export function toInput(text: string): object {
  try {
    const input = JSON.parse(text);
    if (isRecord(input)) return input;
  } catch {}
  return {};
}

function fileOf(part: Loose): File {
  const source = part.image ?? part.file ?? part.audio;
  const guess = part.image ? 'image/*' : part.audio ? `audio/${part.format ?? 'wav'}` : 'application/pdf';
  const file = { mediaType: source?.mediaType ?? part.providerData?.mimeType ?? guess, filename: part.filename };
  const text = typeof source === 'string' ? source : (source?.url ?? source?.data);
  if (typeof text !== 'string') {
    const id = source?.id ?? source?.fileId;
    if (id) return { ...file, id };
    throw new UserError(`aisdk: a part of type "${part.type}" needs text, a URL, base64 data or a file's id.`);
  }
  const inline = /^data:([^;,]+)[^,]*;base64,/.exec(text);
  if (inline) return { ...file, mediaType: inline[1], data: text.slice(inline[0].length) };
  return /^[a-z][a-z\d]{0,9}:/i.test(text) ? { ...file, url: new URL(text) } : { ...file, data: text };
}
