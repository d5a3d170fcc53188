// Serves the built page from a sub-path, and opens it in Chromium.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import { preview } from 'vite';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

export const PHONE = { width: 360, height: 740 };
export const MARKUP = '<img src=x onerror="document.title=1"><b id="injected">bold</b>';

let server;
let browser;

before(async () => {
  server = await preview({
    root: fileURLToPath(new URL('..', import.meta.url)),
    base: '/some/sub-path/',
    logLevel: 'silent',
    preview: { host: '127.0.0.1', port: 0 },
  });
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
});

after(async () => {
  await browser?.close();
  await server?.close();
});

/**
 * A test with a page of its own. It fails on a console error that `allowedErrors` does not match, and on a request
 * that leaves loopback.
 */
export function pageTest(name, { hash = '', allowedErrors, ...options }, body) {
  test(name, async () => {
    const context = await browser.newContext({
      viewport: { width: 1360, height: 900 },
      reducedMotion: 'reduce',
      ...options,
    });
    const faults = [];
    try {
      await context.route(
        (url) => url.hostname !== '127.0.0.1' && url.protocol !== 'blob:',
        (route) => {
          faults.push(`A request to ${route.request().url()}`);
          return route.abort();
        },
      );
      const page = await context.newPage();
      page.on('pageerror', (error) => faults.push(error.message));
      page.on(
        'console',
        (line) => line.type() === 'error' && !allowedErrors?.test(line.text()) && faults.push(line.text()),
      );
      await page.goto(`${server.resolvedUrls.local[0]}#${hash}`);
      await body(page);
      assert.deepEqual(faults, []);
    } finally {
      await context.close();
    }
  });
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const field = (page, name) => page.getByLabel(name, { exact: true });
export const panel = (page, name) => page.getByRole('region', { name, exact: true });

/** Waits for the status to hold `text`, and gives all of it. */
export async function statusHolds(page, text) {
  const status = page.getByRole('status');
  await status
    .filter({ hasText: text })
    .waitFor()
    .catch(async () => assert.fail(`The status never held ${text}. It is: ${await status.innerText()}`));
  return status.innerText();
}

export async function runUntil(page, text) {
  await button(page, 'Run').click();
  return statusHolds(page, text);
}

/** Each row of the table of effects, as "tool status". */
export function effects(page) {
  return panel(page, 'Effects')
    .locator('tbody tr')
    .evaluateAll((rows) => rows.map(({ cells }) => `${cells[0].textContent} ${cells[2].textContent}`));
}

export async function assertAccessible(page) {
  await page.evaluate(AXE);
  const { violations } = await page.evaluate(() => axe.run({ resultTypes: ['violations'] }));
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
  assert.ok(
    await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
    'The page scrolls sideways.',
  );
}

export async function assertMarkupIsText(page, locator) {
  assert.ok((await locator.innerText()).includes(MARKUP));
  assert.equal(await page.locator('img, #injected').count(), 0);
}
