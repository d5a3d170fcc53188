// Browsers: deflated first, since gzip does badly on the base64 of plain wasm.
import { base64 } from '../generated/deflated.js';
import { decodeBase64 } from './base64.ts';

export function source(): Promise<BufferSource> {
  const deflated = new Blob([decodeBase64(base64)]).stream();
  return new Response(deflated.pipeThrough(new DecompressionStream('deflate'))).arrayBuffer();
}
