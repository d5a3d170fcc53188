// Browsers: deflated first, since gzip does badly on the base64 of plain wasm, and in parts that a bundler can drop.
import { base64 as anthropic } from '../generated/anthropic.js';
import { base64 as core } from '../generated/deflated.js';
import { base64 as flows } from '../generated/flows.js';
import { base64 as gemini } from '../generated/gemini.js';
import { layout } from '../generated/layout.js';
import { base64 as responses } from '../generated/responses.js';
import { decodeBase64 } from './base64.ts';
import { unpack } from './unpack.ts';

function inflate(base64: string): Promise<ArrayBuffer> {
  const deflated = new Blob([decodeBase64(base64)]).stream();
  return new Response(deflated.pipeThrough(new DecompressionStream('deflate'))).arrayBuffer();
}

const unpackCore = async (): Promise<BufferSource> => unpack(new Uint8Array(await inflate(core)), layout);

export const source = /* @__PURE__ */ Object.assign(unpackCore, { takesParts: true });
export const responsesPart = (): Promise<BufferSource> => inflate(responses);
export const anthropicPart = (): Promise<BufferSource> => inflate(anthropic);
export const geminiPart = (): Promise<BufferSource> => inflate(gemini);
export const flowsPart = (): Promise<BufferSource> => inflate(flows);
