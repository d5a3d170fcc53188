// A page in headless Chromium, timed by its own clock.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { sourceOf } from './bundle.mjs';

/** An isolated page's clock ticks every 5 µs, and another's every 100. */
const ISOLATED = { 'cross-origin-opener-policy': 'same-origin', 'cross-origin-embedder-policy': 'require-corp' };

export async function open(workload, contender) {
  const source = sourceOf(workload, contender, 'export const player = await start();');
  const { outputFiles } = await build({ ...source, bundle: true, format: 'esm', write: false });
  const server = createServer(({ url }, response) => {
    const [type, body] = url === '/trial.js' ? ['javascript', outputFiles[0].contents] : ['html', ''];
    response.writeHead(200, { ...ISOLATED, 'content-type': `text/${type}` }).end(body);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  return {
    sample: () => page.evaluate(async () => (await import('/trial.js')).player.sample()),
    stop: () => browser.close(),
  };
}
