import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import puppeteer from 'puppeteer-core';

function locate(variable, names) {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const path = process.env[variable] ?? candidates.find(existsSync);
  if (!path) throw new Error(`Found no ${names[0]}. Put it on PATH, or set ${variable} to its path.`);
  return path;
}

const OPTIONS = {
  Chromium: () => ({
    executablePath: locate('CHROMIUM', ['chromium', 'google-chrome']),
    args: ['--disable-gpu', '--disable-component-update', ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])],
  }),
  Firefox: () => ({ browser: 'firefox', executablePath: locate('FIREFOX', ['firefox-esr', 'firefox']) }),
};

/** A browser that lasts until the test ends. */
export async function launch(t, name = 'Chromium') {
  const browser = await puppeteer.launch({ ...OPTIONS[name](), timeout: 120_000 });
  t.after(() => browser.close());
  return browser;
}

/** Opens a page that sets `globalThis.outcome`, and gives its value, or the page's first uncaught error. */
export async function outcomeOfPage(browser, origin, model) {
  const page = await browser.newPage();
  const crashed = new Promise((_, reject) => {
    // Firefox also reports here what a policy blocked, even if the page caught the error.
    page.on('pageerror', (error) => error.message.startsWith('Content-Security-Policy:') || reject(error));
  });
  const finished = (async () => {
    await page.goto(`${origin}/?model=${model}`, { timeout: 120_000 });
    await page.waitForFunction(() => 'outcome' in globalThis, { polling: 50, timeout: 120_000 });
    return page.evaluate(() => globalThis.outcome);
  })();
  return Promise.race([crashed, finished]).finally(() => page.close());
}
