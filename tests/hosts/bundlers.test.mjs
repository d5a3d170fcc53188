import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import webpack from 'webpack';
import { launch, outcomeOfPage } from './support/browser.mjs';
import { serveModel } from './support/model-server.mjs';
import { assertConforms, bin, execute, sandbox, startServer } from './support/sandbox.mjs';
import { serveFolder } from './support/servers.mjs';

const entry = join(sandbox, 'pages/page.mjs');
const built = (name) => join(sandbox, 'built', name);

test('bundlers, with no plugin or configuration', async (t) => {
  const [browser, model] = [await launch(t), await serveModel(t)];
  const check = async (origin) => assertConforms(await outcomeOfPage(browser, origin, model));

  await t.test('Vite, dev server', async (t) => {
    await check(await startServer(t, bin('vite'), (port) => ['--host', '127.0.0.1', '--port', port]));
  });

  await t.test('Vite, build', async (t) => {
    await execute(bin('vite'), ['build', '--outDir', built('vite')]);
    await check(await serveFolder(t, built('vite')));
  });

  await t.test('webpack', async (t) => {
    const stats = await promisify(webpack)({ mode: 'production', entry, output: { path: built('webpack') } });
    assert.deepEqual(stats.compilation.errors, []);
    await check(await serveFolder(t, built('webpack'), { script: '/main.js' }));
  });

  await t.test('esbuild, for a page', async (t) => {
    const { warnings } = await build({ entryPoints: [entry], bundle: true, minify: true, outdir: built('esbuild') });
    assert.deepEqual(warnings, []);
    await check(await serveFolder(t, built('esbuild'), { script: '/page.js' }));
  });

  await t.test('esbuild, for Node', async () => {
    const outfile = built('esbuild-node/cli.cjs');
    await build({ entryPoints: [join(sandbox, 'cli.mjs')], bundle: true, minify: true, platform: 'node', outfile });
    assertConforms(JSON.parse(await execute(process.execPath, [outfile, model])));
  });
});
