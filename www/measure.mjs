// Measures the built page: the size of its first load, and the longest task of a 1,000-turn run.
import { gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { preview } from 'vite';

const MAX_BYTES = 250_000;
const MAX_TASK_MS = 100;

const server = await preview({ logLevel: 'silent', preview: { host: '127.0.0.1', port: 0 } });
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
try {
  const page = await browser.newPage();
  const bodies = [];
  page.on('response', (response) => bodies.push(response.body()));
  const address = `${server.resolvedUrls.local[0]}#scenario=runaway&pace=instant&maxTurns=1000`;
  await page.goto(address, { waitUntil: 'networkidle' });
  const gzipped = async () =>
    (await Promise.all(bodies)).reduce((total, body) => total + gzipSync(body, { level: 9 }).length, 0);
  const bytes = await gzipped();

  await browser.startTracing(page, { categories: ['disabled-by-default-devtools.timeline'] });
  await page.locator('.run-buttons .primary').click();
  await page.waitForFunction(() => document.querySelector('.outcome h2').textContent.includes('(1000)'), null, {
    polling: 500,
    timeout: 120_000,
  });
  const { traceEvents } = JSON.parse(await browser.stopTracing());

  const pageThreads = traceEvents.filter(({ args }) => args?.name === 'CrRendererMain');
  const tasks = traceEvents.filter(
    ({ name, pid, tid }) =>
      name === 'RunTask' && pageThreads.some((thread) => thread.pid === pid && thread.tid === tid),
  );
  if (!tasks.length) throw new Error('The trace holds no task of the page.');
  const longestMs = (clock) => Math.round(tasks.reduce((most, task) => Math.max(most, task[clock] ?? 0), 0) / 1000);

  console.log(`First load: ${bytes} bytes gzipped (at most ${MAX_BYTES})`);
  console.log(`Fetched by the first run: ${(await gzipped()) - bytes} bytes gzipped`);
  console.log(`Longest task: ${longestMs('dur')} ms, or ${longestMs('tdur')} ms of CPU time (at most ${MAX_TASK_MS})`);
  if (bytes > MAX_BYTES || longestMs('dur') > MAX_TASK_MS) process.exitCode = 1;
} finally {
  await browser.close();
  await server.close();
}
