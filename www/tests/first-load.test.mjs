import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { button, pageTest, runUntil, statusHolds } from './browser.mjs';

const MAX_BYTES = 250_000;
const PAGE = { hash: 'scenario=healthy&pace=instant' };

// The wasm is no part of it, so a quick build gives the same size.
pageTest('the first load is at most 250 kB gzipped, and leaves the wasm for the first run', PAGE, async (page) => {
  const responses = [];
  await page.waitForLoadState('networkidle');
  page.on('response', (response) => responses.push(response));
  await page.reload({ waitUntil: 'networkidle' });
  const wasmFetches = () => responses.filter((response) => response.url().endsWith('.wasm')).length;
  const bodies = await Promise.all(responses.map((response) => response.body()));
  const bytes = bodies.reduce((total, body) => total + gzipSync(body, { level: 9 }).length, 0);
  assert.ok(responses.some((response) => response.url().endsWith('.js')));
  assert.ok(bytes <= MAX_BYTES, `The first load is ${bytes} bytes gzipped.`);
  assert.equal(wasmFetches(), 0);
  await runUntil(page, 'Completed');
  assert.equal(wasmFetches(), 1);
});

pageTest(
  'a failure to fetch the wasm is explained, and Run tries again',
  { ...PAGE, allowedErrors: /503/ },
  async (page) => {
    await page.route('**/*.wasm', (route) => route.fulfill({ status: 503 }), { times: 1 });
    await runUntil(page, /could not be fetched.*503/);
    await runUntil(page, 'Completed');
  },
);

pageTest('Stop works while the wasm is on its way', PAGE, async (page) => {
  page.setDefaultTimeout(10_000);
  await page.route('**/*.wasm', () => {});
  await runUntil(page, 'Running');
  await button(page, 'Stop').click();
  await statusHolds(page, 'stopped while the loop was still loading');
});
