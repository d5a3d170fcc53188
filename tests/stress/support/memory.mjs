// What this process holds: its JavaScript heap, and the memories of the wasm instances that flyball makes.
import assert from 'node:assert/strict';
import { setImmediate as idle } from 'node:timers/promises';
import { MB } from './scene.mjs';

export const memories = [];
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, args) {
    const instance = new Instance(...args);
    if (instance.exports.memory) memories.push(new WeakRef(instance.exports.memory));
    return instance;
  },
});

/** Bytes that survive collection. `js` counts buffers and large strings too, which V8 keeps outside its heap. */
export async function held() {
  for (let round = 0; round < 3; round++) await idle().then(() => globalThis.gc());
  assert.ok(memories.length, 'No wasm instance was seen, so its memory cannot be measured.');
  const wasm = memories.reduce((sum, memory) => sum + (memory.deref()?.buffer.byteLength ?? 0), 0);
  const { heapUsed, external } = process.memoryUsage();
  return { js: heapUsed + external - wasm, wasm, instances: memories.length };
}

export const shown = (bytes) => `${(bytes / MB).toFixed(2)} MB`;

/** Checks how much more is held than at `before`, and gives that as text. */
export async function assertGrowth(before, most) {
  const now = await held();
  const [js, wasm] = [now.js - before.js, now.wasm - before.wasm];
  const figures = `JavaScript grew by ${shown(js)} and wasm by ${shown(wasm)}.`;
  assert.ok(js <= most.js && wasm <= most.wasm, figures);
  return figures;
}
