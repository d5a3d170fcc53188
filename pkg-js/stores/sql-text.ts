// SQL text is UTF-8, so it cannot hold half a surrogate pair. PostgreSQL also refuses NUL, and some drivers drop a
// leading byte order mark. These escapes carry any JavaScript string through and leave ordinary text readable.

import { UserError } from '../errors.js';

const MAX_ID_LENGTH = 16_384;

/** Sorts after every character of an encoded id, so `prefix + AFTER_ANY_ID` bounds the ids with that prefix. */
export const AFTER_ANY_ID = '\x7f';

const toHex = (unit: string) => unit.charCodeAt(0).toString(16).padStart(4, '0');
const fromHex = (_escape: string, hex: string) => String.fromCharCode(Number.parseInt(hex, 16));

/** Printable ASCII that sorts as the id does: `!` escapes what is below the plain range and `~` what is above. */
export function encodeId(id: string): string {
  if (id.length > MAX_ID_LENGTH) {
    throw new UserError(`An id in sqlStore has at most ${MAX_ID_LENGTH} characters, but this one has ${id.length}.`);
  }
  return id.replace(/[^"-}]/g, (unit) => (unit < '"' ? '!' : '~') + toHex(unit));
}

export function decodeId(text: string): string {
  return text.replace(/[!~](.{4})/g, fromHex);
}

/** Takes at most 7 bytes of UTF-8 for each code unit of `entry`. */
export function encodeEntry(entry: string): string {
  return entry.replace(/[\0\ufeff␛\p{Surrogate}]/gu, (unit) => `␛${toHex(unit)}`);
}

export function decodeEntry(text: string): string {
  return text.replace(/␛(.{4})/g, fromHex);
}
