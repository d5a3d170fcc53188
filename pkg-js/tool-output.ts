import { isRecord } from './options.js';
import type { InputPart, Loose } from './types/index.js';

const PREVIEW_BYTES = 20;
const LARGE_BYTES = 1 << 16;
const MAX_DEPTH = 200;
/** How often objects may be written a second time. Unbounded, a densely linked graph would take forever. */
const MAX_REPEATS = 10_000;
const MAX_PLAIN_OBJECTS = 1_000_000;

/** @internal Returned by a remote tool that said it failed (`error`), or whose reply was lost (`unknown`). */
export class RemoteFailure {
  constructor(
    readonly status: 'error' | 'unknown',
    readonly text: string,
  ) {}
}

/** Takes room for an image or a file of this many bytes. If there is none, gives what to say in its place. */
type MediaRoom = (bytes: number) => string | undefined;

/** What the model reads for a tool's return value: content parts if it is made of them, or else text. Never throws. */
export function toToolOutput(value: unknown, refusalOf: MediaRoom): string | InputPart[] {
  try {
    const list = Array.isArray(value) ? value : [value];
    const parts: InputPart[] = [];
    for (const entry of list) {
      const part = toPart(entry, refusalOf);
      if (!part) break;
      parts.push(part);
    }
    if (parts.length && parts.length === list.length) return parts;
  } catch {
    // A getter threw, so this is no content part. `toText` keeps what can be read.
  }
  return toText(value);
}

/** Strings as they are, objects as JSON, bytes as a short preview. Never throws. */
export function toText(value: unknown): string {
  try {
    if (typeof value !== 'object') return String(value);
    return previewOf(value) ?? String(JSON.stringify(value, isPlainData(value) ? undefined : withPreviews()));
  } catch {
    return String(JSON.stringify(salvage(value)));
  }
}

/** Most results are, and are written in a third of the time without a replacer. */
function isPlainData(root: unknown): boolean {
  let left = MAX_PLAIN_OBJECTS;
  const check = (value: Loose, depth: number): boolean => {
    if (typeof value !== 'object' || !value) return typeof value !== 'bigint';
    if (value.toJSON || depth > MAX_DEPTH || --left < 0) return value instanceof Date;
    if (Array.isArray(value)) return value.every((member) => check(member, depth + 1));
    if (value.constructor !== Object) return false;
    for (const key in value) {
      const member = peek(value, key);
      if (member === GETTER || member === 'Buffer' || !check(member, depth + 1)) return false;
    }
    return true;
  };
  return check(root, 0);
}

const GETTER = /* @__PURE__ */ Symbol();
/** Reading the member would run a getter twice. */
function peek(holder: object, key: string): unknown {
  const member = Object.getOwnPropertyDescriptor(holder, key);
  return member?.get ? GETTER : member?.value;
}

/** A replacer sees a Buffer only after its `toJSON` has made a number of each byte, so its holder is copied without it. */
function withPreviews(): (key: string, value: Loose) => unknown {
  let copies: Map<object, Loose> | undefined;
  return (_key, value) => {
    const shown = previewOf(value) ?? value;
    if (!shown || typeof shown !== 'object') return shown;
    for (const key of Object.keys(shown)) {
      const member = peek(shown, key);
      if (!ArrayBuffer.isView(member) || member.byteLength < LARGE_BYTES) continue;
      // The same copy each time, so that a cycle is still found.
      copies ??= new Map();
      if (!copies.has(shown)) copies.set(shown, Array.isArray(shown) ? [...shown] : { ...shown });
      copies.get(shown)[key] = previewOf(member);
    }
    return copies?.get(shown) ?? shown;
  };
}

/** Text for the values that JSON has no form for. */
function previewOf(value: Loose): string | undefined {
  if (typeof value !== 'object') return typeof value === 'bigint' ? String(value) : undefined;
  let bytes: ArrayLike<number>;
  if (ArrayBuffer.isView(value)) bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  else if (value instanceof ArrayBuffer) bytes = new Uint8Array(value);
  // Node's Buffer has been through its `toJSON` by the time a replacer sees it.
  else if (value?.type === 'Buffer' && Array.isArray(value.data)) bytes = value.data;
  else return;
  const length = Math.min(bytes.length, PREVIEW_BYTES);
  const shown = Array.from({ length }, (_, at) => `0x${bytes[at].toString(16).padStart(2, '0')} `).join('');
  return `[byte array ${shown}${bytes.length > length ? '… ' : ''}(${bytes.length} bytes)]`;
}

/** A copy that JSON can hold, with a note in place of each cycle, throwing member and too deep a branch. */
function salvage(root: unknown): unknown {
  const seen = new Set<object>();
  let repeats = 0;
  const read = (holder: Loose, key: string | number, above: object[]): unknown => {
    try {
      const member = holder[key];
      if (typeof member === 'function') return;
      if (typeof member !== 'object' || !member) return previewOf(member) ?? member;
      if (above.includes(member)) return '[circular]';
      if (above.length >= MAX_DEPTH) return '[nested too deeply]';
      if (seen.has(member) && ++repeats > MAX_REPEATS) return '[repeated]';
      seen.add(member);
      const path = [...above, member];
      const value = ownJson(member);
      if (typeof value !== 'object' || !value) return value;
      if (Array.isArray(value)) return Array.from(value.keys(), (index) => read(value, index, path));
      return Object.fromEntries(Object.keys(value).map((name) => [name, read(value, name, path)]));
    } catch {
      return '[unreadable]';
    }
  };
  return read([root], 0, []);
}

function ownJson(value: { toJSON?: () => unknown }): unknown {
  try {
    const json = previewOf(value) ?? (value.toJSON ? value.toJSON() : value);
    return previewOf(json) ?? json;
  } catch {
    return value;
  }
}

function toPart(value: Loose, refusalOf: MediaRoom): InputPart | undefined {
  if (!isRecord(value as unknown)) return;
  const { type } = value;
  let part: Loose;
  if (type === 'text' && typeof value.text === 'string') {
    part = { text: value.text };
  } else if (type === 'image') {
    // MCP puts `data` and `mimeType` on the part itself.
    const source = value.image ?? value;
    const image =
      textOf(source) ??
      (value.image && textOf(source.url)) ??
      inline(source, value) ??
      uploaded(source.fileId ?? value.image?.id);
    part = image && { image, detail: textOf(value.detail) };
  } else if (type === 'file' && value.file) {
    const source = value.file;
    const filename = textOf(source.filename);
    const data = filename && source.mediaType ? inline(source, value) : undefined;
    const file =
      textOf(source) ?? data ?? (textOf(source.url) ? { url: source.url } : uploaded(source.id ?? source.fileId));
    part = file && { file, filename };
  }
  if (!part) return;
  const media = part.image ?? part.file;
  const refusal = media && refusalOf(sizeOf(media.data ?? media.url ?? media));
  if (refusal) return { type: 'input_text', text: refusal };
  if (media?.data) part[type] = toDataUrl(media);
  if (isRecord(value.providerData)) part.providerData = salvage(value.providerData);
  return { type: `input_${type}`, ...part } as InputPart;
}

/** In bytes. Long text is base64. */
function sizeOf(data: Loose): number {
  return (data.length ?? 0) * (typeof data === 'string' ? 3 / 4 : 1);
}

function textOf(value: unknown): Loose {
  return typeof value === 'string' && value ? value : undefined;
}

function uploaded(id: unknown): { id: string } | undefined {
  return textOf(id) && { id };
}

/** Base64 or bytes, which are encoded only once it is known that they fit. */
type Inline = { data: string | Uint8Array; mediaType?: string };

function inline(source: Loose, part: Loose): Inline | undefined {
  const { data } = source;
  const mediaType = textOf(source.mediaType ?? source.mimeType ?? part.mediaType ?? part.mimeType);
  return (data instanceof Uint8Array ? data.length : textOf(data)) ? { data, mediaType } : undefined;
}

function toDataUrl({ data, mediaType }: Inline): string {
  const isText = typeof data === 'string';
  const base64 = isText ? data : toBase64(data);
  return mediaType && !(isText && data.startsWith('data:')) ? `data:${mediaType};base64,${base64}` : base64;
}

export function toBase64(bytes: Uint8Array): string {
  let text = '';
  // In slices of whole groups of three, since each byte is an argument on the stack.
  for (let at = 0; at < bytes.length; at += 6144) {
    text += btoa(String.fromCharCode.apply(null, bytes.subarray(at, at + 6144) as Loose));
  }
  return text;
}
