import { layout } from '../generated/layout.js';
import { decodeBase64 } from './base64.ts';
import { unpack } from './unpack.ts';

export function inflate(base64: string): Promise<ArrayBuffer> {
  const deflated = new Blob([decodeBase64(base64)]).stream();
  return new Response(deflated.pipeThrough(new DecompressionStream('deflate'))).arrayBuffer();
}

export async function inflateCore(base64: string): Promise<BufferSource> {
  return unpack(new Uint8Array(await inflate(base64)), layout);
}
