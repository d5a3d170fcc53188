import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { build } from 'esbuild';
import { launch } from './support/browser.mjs';
import { serveModel } from './support/model-server.mjs';
import { execute, sandbox } from './support/sandbox.mjs';
import { serveFolder } from './support/servers.mjs';

const LOCAL_SERVER = 'http://localhost:11434/v1';

async function writeExample(t) {
  const readme = readFileSync(join(sandbox, 'node_modules/flyball/README.md'), 'utf8');
  const [, example] = readme.match(/^```js\n(.*?)^```/ms);
  assert.ok(example.includes(LOCAL_SERVER), `the first example must call ${LOCAL_SERVER}`);
  const file = join(sandbox, 'readme.mjs');
  writeFileSync(file, example.replaceAll(LOCAL_SERVER, await serveModel(t)));
  return file;
}

test("the README's first example prints its answer on Node 20", async (t) => {
  assert.match(await execute(process.env.NODE_20, [await writeExample(t)]), /The tool said: (?!An error)/);
});

test("the README's first example prints its answer in Chromium", async (t) => {
  const outdir = join(sandbox, 'built/readme');
  await build({ entryPoints: [await writeExample(t)], bundle: true, format: 'esm', outdir });
  const page = await (await launch(t)).newPage();
  const printed = new Promise((resolve, reject) => {
    page.on('console', (message) => message.type() === 'log' && resolve(message.text()));
    page.on('pageerror', reject);
  });
  const [text] = await Promise.all([printed, page.goto(await serveFolder(t, outdir, { script: '/readme.js' }))]);
  assert.match(text, /The tool said: (?!An error)/);
});
