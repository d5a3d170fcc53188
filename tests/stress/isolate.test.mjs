// Cloudflare allows an isolate 128 MB, but the workerd that runs here sets no limit. So it is shown twice in other ways:
// under V8's caps in Node, and by how far the peak of workerd's whole process rises, garbage and all.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import workerd from 'workerd';
import { readLarge } from './support/large-result.mjs';
import { shown } from './support/memory.mjs';
import { MB, scene } from './support/scene.mjs';
import { startWorkerd } from './support/workerd.mjs';

const entryPoints = [fileURLToPath(new URL('support/large-result.mjs', import.meta.url))];
const bytesIn = (pid, field) => readFileSync(`/proc/${pid}/status`, 'utf8').match(`${field}:\\s*(\\d+) kB`)[1] * 1024;

for (const form of ['text', 'json', 'part', 'image', 'buffer', 'error']) {
  const expected = { finalOutput: 'Read', status: form === 'error' ? 'error' : 'ok', isCut: true };
  const name = `a result of 20 MB as ${form}`;
  scene(`${name} fits 96 MB of heap and 32 MB of wasm`, { heap: 96 * MB, wasm: 32 * MB }, async () => {
    assert.deepEqual(await readLarge(form), expected);
  });
  if (process.env.FLYBALL_SCENE) continue;

  const skip = process.platform !== 'linux' && "The peak is read from Linux's /proc.";
  test(`${name} adds less than 128 MB to workerd`, { skip }, async (t) => {
    const worker = await startWorkerd(workerd.default, { entryPoints });
    t.after(worker.stop);
    const before = bytesIn(worker.pid, 'VmRSS');
    assert.deepEqual(await worker.get(`/${form}`), expected);
    const rise = bytesIn(worker.pid, 'VmHWM') - before;
    assert.ok(rise < 128e6, shown(rise));
    t.diagnostic(`The peak rose by ${shown(rise)}.`);
  });
}
