// Building and serving a copy of an example, with this suite's packages in place of an install of its own.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import puppeteer from 'puppeteer-core';
import { until } from './loopback.mjs';

const suite = join(import.meta.dirname, '..');
// Not the caller's whole environment, which may hold a real key.
const ENV = {
  PATH: process.env.PATH,
  HOME: join(tmpdir(), 'flyball-examples-home'),
  NEXT_TELEMETRY_DISABLED: '1',
  WRANGLER_SEND_METRICS: 'false',
  // The banner looks for a newer version.
  WRANGLER_HIDE_BANNER: 'true',
};

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

export function copyExample(name) {
  const cwd = join(suite, '.work', name);
  rmSync(cwd, { recursive: true, force: true });
  const filter = (path) => !/^(\.|node_modules$|dist$|package-lock)/.test(basename(path));
  cpSync(join(suite, '../../examples', name), cwd, { recursive: true, filter });
  const { dependencies, devDependencies } = readJson(cwd, 'package.json');
  assert.partialDeepStrictEqual(readJson(suite, 'package.json').devDependencies, {
    ...dependencies,
    ...devDependencies,
  });
  const bin = (program) => join(suite, 'node_modules/.bin', program);

  return {
    cwd,
    build: ([program, ...args], env) => promisify(execFile)(bin(program), args, { cwd, env: { ...ENV, ...env } }),

    async serve(t, port, [program, ...args], env) {
      const child = spawn(bin(program), args, {
        cwd,
        env: { ...ENV, ...env },
        stdio: ['ignore', 'ignore', 'inherit'],
        detached: true,
      });
      const exited = once(child, 'exit');
      t.after(() => {
        if (child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
        return exited;
      });
      const origin = `http://127.0.0.1:${port}`;
      const answers = () => {
        assert.equal(child.exitCode, null, `${program} has exited`);
        return fetch(origin).then(Boolean, () => false);
      };
      await until(`${program} listens`, answers, 60_000);
      return origin;
    },
  };
}

export async function openBrowser(t) {
  const browser = await puppeteer.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: ['--no-sandbox', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    timeout: 90_000,
  });
  t.after(() => browser.close());
  return browser;
}

export function untilShown(page, text) {
  return page.waitForFunction((wanted) => document.body.textContent.includes(wanted), { polling: 50 }, text);
}
