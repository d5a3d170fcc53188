// A file of its own, since the wasm loads once in a process.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Agent, run, setWasmModule } from 'flyball/slim';

test('an abort does not wait for wasm that is slow to load', { timeout: 20_000 }, async () => {
  let arrive;
  setWasmModule(() => new Promise((resolve) => (arrive = resolve)));
  const agent = new Agent({ name: 'A', model: { getResponse: assert.fail } });
  const controller = new AbortController();
  const signals = [AbortSignal.abort(), controller.signal];
  const exits = signals.map((signal) => run(agent, 'Go', { signal }).catch((error) => error));
  controller.abort(new DOMException('Too slow', 'TimeoutError'));
  for (const [index, { name, cause }] of (await Promise.all(exits)).entries()) {
    assert.deepEqual([name, cause], [signals[index].reason.name, signals[index].reason]);
  }

  const inTime = run(agent, 'Go', { signal: controller.signal }).catch((error) => error);
  arrive(new WebAssembly.Module(readFileSync(new URL('../../dist/flyball.wasm', import.meta.url))));
  assert.equal((await inTime).report.reason, 'aborted');
  assert.deepEqual(getEventListeners(controller.signal, 'abort'), []);
});
