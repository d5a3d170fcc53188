// Node, Bun and Deno: not deflated, since starting a DecompressionStream costs more than reading the longer text.
import { base64 } from '../generated/plain.js';

declare const Buffer: { from(text: string, encoding: 'base64'): BufferSource };

// Compiled at once, which takes half as long as waiting for another thread to do it.
export const source = (): WebAssembly.Module => new WebAssembly.Module(Buffer.from(base64, 'base64'));
