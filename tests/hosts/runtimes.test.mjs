import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { EdgeRuntime } from 'edge-runtime';
import { build } from 'esbuild';
import { serveModel } from './support/model-server.mjs';
import { assertConforms, bin, execute, sandbox } from './support/sandbox.mjs';

const commands = {
  'Node 20, ES modules': [process.env.NODE_20, 'cli.mjs'],
  'Node 20, CommonJS': [process.env.NODE_20, 'commonjs/cli.js'],
  'Node 24, ES modules': [process.env.NODE_24, 'cli.mjs'],
  'Node 24, CommonJS': [process.env.NODE_24, 'commonjs/cli.js'],
  Bun: [bin('bun'), 'cli.mjs'],
  Deno: [bin('deno'), 'run', '--no-prompt', '--allow-net=127.0.0.1', 'cli.mjs'],
};

for (const [name, [program, ...args]] of Object.entries(commands)) {
  test(name, async (t) => assertConforms(JSON.parse(await execute(program, [...args, await serveModel(t)]))));
}

test('edge-runtime', async (t) => {
  const { outputFiles } = await build({
    entryPoints: [join(sandbox, 'fetch-event.mjs')],
    bundle: true,
    platform: 'neutral',
    format: 'iife',
    write: false,
  });
  const runtime = new EdgeRuntime({ initialCode: outputFiles[0].text });
  const response = await runtime.dispatchFetch(`http://127.0.0.1/?model=${await serveModel(t)}`);
  assert.equal(response.status, 200);
  assertConforms(JSON.parse(await response.text()));
});
