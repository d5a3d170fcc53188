// Memory for request bodies. Each turn sends the whole history, and fresh pages for it took a third of a long run.
import type { LiveRun } from './live-run.js';

/** A smaller body has a buffer of its own, which is as cheap. */
const REUSED_BYTES = 32 << 10;

/** `fetch` copies a body before it returns, so the buffer of a request that has been answered can serve the next. */
export function roomForBody(run: LiveRun, length: number): Uint8Array {
  const spare = run.spareBuffer;
  run.spareBuffer = undefined;
  if (length < REUSED_BYTES || !spare) return new Uint8Array(length);
  return new Uint8Array(spare.byteLength < length ? new ArrayBuffer(length * 1.5) : spare, 0, length);
}
