// Browsers: deflated first, since gzip does badly on the base64 of plain wasm, and in parts that a bundler can drop.
// biome-ignore-all assist/source/organizeImports: code goes first, since gzip cannot look back across the long texts.
import { inflate, inflateCore } from './inflate.ts';
import { base64 as anthropic } from '../generated/anthropic.js';
import { base64 as core } from '../generated/deflated.js';
import { base64 as flows } from '../generated/flows.js';
import { base64 as gemini } from '../generated/gemini.js';
import { base64 as responses } from '../generated/responses.js';

export const source = /* @__PURE__ */ Object.assign((): Promise<BufferSource> => inflateCore(core), {
  takesParts: true,
});
export const responsesPart = (): Promise<BufferSource> => inflate(responses);
export const anthropicPart = (): Promise<BufferSource> => inflate(anthropic);
export const geminiPart = (): Promise<BufferSource> => inflate(gemini);
export const flowsPart = (): Promise<BufferSource> => inflate(flows);
