// The messages that `useChat` posts, as history. They are the client's word: they can say anything, but run nothing.
import { isRecord } from '../options.js';
import { Refusal } from '../proxy/incoming.js';
import { toText, toToolOutput } from '../tool-output.js';
import type { AgentInputItem, Loose } from '../types/index.js';

export type UIMessage = { id?: string; role: 'user' | 'assistant'; parts: Loose[] };

const ATTACHED = /^(data:[^,]*;base64,[\w+/]|https:\/\/|[A-Za-z\d+/]+={0,2}$)/;

export function readMessages({ messages }: Record<string, Loose>): UIMessage[] {
  const isMessage = (message: Loose): boolean =>
    /^(user|assistant)$/.test(string(message?.role)) &&
    Array.isArray(message.parts) &&
    message.parts.every((part: unknown) => isRecord(part) && typeof part.type === 'string');
  if (Array.isArray(messages) && messages.length && messages.every(isMessage)) return messages;
  throw new Refusal(400, "`messages` must be a list of the user's and the assistant's messages, each with `parts`.");
}

export function toItems(messages: UIMessage[]): AgentInputItem[] {
  return messages.flatMap(({ role, parts }) => {
    if (role === 'assistant') return parts.flatMap(toAssistantItems);
    const content = parts.flatMap(toUserParts);
    return content.length ? [{ type: 'message', role, content }] : [];
  }) as AgentInputItem[];
}

function string(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function toUserParts(part: Loose): object[] {
  if (part.type === 'text' && string(part.text)) return [{ type: 'input_text', text: part.text }];
  if (part.type !== 'file') return [];
  const url = string(part.url);
  if (!/^(data:|https:\/\/)/.test(url)) throw new Refusal(400, "A file's `url` must be a data: or an https: URL.");
  if (string(part.mediaType).startsWith('image/')) return [{ type: 'input_image', image: url }];
  return [
    { type: 'input_file', file: url.startsWith('data:') ? url : { url }, filename: string(part.filename) || 'file' },
  ];
}

/** Each call gets a result here, whatever state the client says it is in, so that none is left for the run to make. */
function toAssistantItems(part: Loose): object[] {
  const status = 'completed';
  if (part.type === 'text' && string(part.text)) {
    return [{ type: 'message', role: 'assistant', status, content: [{ type: 'output_text', text: part.text }] }];
  }
  const name = part.type === 'dynamic-tool' ? string(part.toolName) : /^tool-(.+)/.exec(part.type)?.[1];
  const callId = string(part.toolCallId);
  if (!name || !callId) return [];
  return [
    { type: 'function_call', callId, name, status, arguments: toText(isRecord(part.input) ? part.input : {}) },
    { type: 'function_call_result', callId, name, status, output: outputOf(part) },
  ];
}

/** A result's images and files go back as such, if they are base64 or an https: URL, as a user's may be. */
function outputOf(part: Loose): object {
  const output = part.state === 'output-available' ? toToolOutput(part.output, () => undefined) : failureOf(part);
  if (typeof output === 'string') return { type: 'text', text: output };
  return output.map(({ type, text, image, file, filename }: Loose) => {
    const source = image ?? file?.url ?? file;
    if (!ATTACHED.test(string(source))) return { type: 'input_text', text: text ?? '[An image or file was left out.]' };
    return image ? { type, image } : { type, file, filename };
  });
}

function failureOf({ state, errorText, approval }: Loose): string {
  if (state === 'output-error') return string(errorText);
  if (state === 'output-denied' || state === 'approval-requested' || approval?.approved === false) {
    return 'Tool execution was not approved.';
  }
  return 'The call was interrupted and may have acted. Its outcome is unknown.';
}
