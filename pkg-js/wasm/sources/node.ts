// Node, Bun and Deno: not deflated, since starting a DecompressionStream costs more than reading the longer text.
import { base64 } from '../generated/plain.js';

declare const Buffer: { from(text: string, encoding: 'base64'): BufferSource };

export const source = (): BufferSource => Buffer.from(base64, 'base64');
