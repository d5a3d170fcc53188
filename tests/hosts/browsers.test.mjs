import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch, outcomeOfPage } from './support/browser.mjs';
import { serveModel } from './support/model-server.mjs';
import { assertConforms, sandbox } from './support/sandbox.mjs';
import { serveFolder } from './support/servers.mjs';

const folder = join(sandbox, 'unbundled');
const script = '/pages/page.mjs';
const policy = (scripts) => ({ 'content-security-policy': `default-src 'self'; connect-src *; script-src ${scripts}` });

/** Runs in the page. */
async function askWorker(kind, model) {
  const [url, options] = ['/pages/worker.mjs', { type: 'module' }];
  const worker =
    kind === 'service' ? (await navigator.serviceWorker.register(url, options)).installing : new Worker(url, options);
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(model, [port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(message));
  });
}

async function outcomeOfWorker(t, browser, kind, model) {
  const page = await browser.newPage();
  await page.goto(await serveFolder(t, folder, { script: 'data:text/javascript,' }));
  return page.evaluate(askWorker, kind, model).finally(() => page.close());
}

for (const name of ['Chromium', 'Firefox']) {
  test(name, async (t) => {
    const [browser, model] = [await launch(t, name), await serveModel(t)];
    const inPage = async (t, headers) =>
      outcomeOfPage(browser, await serveFolder(t, folder, { script, headers }), model);

    await t.test('a page with no bundler', async (t) => assertConforms(await inPage(t)));
    await t.test('a Web Worker', async (t) => assertConforms(await outcomeOfWorker(t, browser, 'web', model)));
    await t.test('a service worker', async (t) => assertConforms(await outcomeOfWorker(t, browser, 'service', model)));

    await t.test("'wasm-unsafe-eval' is all that a Content-Security-Policy must allow", async (t) => {
      assertConforms(await inPage(t, policy("'self' 'wasm-unsafe-eval'")));
    });

    await t.test('without it, the error names the cure', async (t) => {
      const outcomes = await inPage(t, policy("'self'"));
      assert.match(outcomes['tool run'], /^SystemError: .*add 'wasm-unsafe-eval' to script-src/s);
    });
  });
}
