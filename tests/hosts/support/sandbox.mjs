// The sandbox is a copy of apps/ with the packed tarball installed, as a user's project would have it.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from './servers.mjs';

export const suite = join(import.meta.dirname, '..');
export const sandbox = join(suite, 'sandbox');
export const tarball = join(sandbox, 'flyball.tgz');
export const bin = (name) => join(suite, 'node_modules/.bin', name);

const CHECKS = [
  'tool run',
  'emoji',
  'stream',
  'maxTurns',
  'tool timeout',
  'abort',
  'resume',
  'concurrent runs',
  'subpaths',
];
export const ALL_OK = Object.fromEntries(CHECKS.map((name) => [name, 'ok']));
export const assertConforms = (outcomes) => assert.deepEqual(outcomes, ALL_OK);

// A child that saw NODE_TEST_CONTEXT would take itself for one of our test files.
const { NODE_TEST_CONTEXT: _, ...inherited } = process.env;

/** Runs a program to its end and gives its standard output. */
export function execute(program, args, { cwd = sandbox, env } = {}) {
  return new Promise((resolve, reject) => {
    const options = { cwd, env: { ...inherited, ...env }, timeout: 600_000 };
    execFile(program, args, options, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

/** Runs a server program until the test ends, and gives its origin once it answers. */
export async function startServer(t, program, argsForPort, { cwd = sandbox, env } = {}) {
  const port = await freePort();
  // In a process group of its own, so that its children end with it.
  const child = spawn(program, argsForPort(String(port)), { cwd, env: { ...inherited, ...env }, detached: true });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
  const exited = once(child, 'exit');
  t.after(async () => {
    if (!t.passed) t.diagnostic(log);
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    await exited;
  });
  const origin = `http://127.0.0.1:${port}`;
  const answers = () => fetch(`${origin}/ready`).then(Boolean, () => false);
  while (!(await answers())) {
    assert.equal(child.exitCode ?? child.signalCode, null, log);
    await sleep(200, undefined, { signal: t.signal });
  }
  return origin;
}

export async function outcomeOfRoute(url, model) {
  const response = await fetch(`${url}?model=${model}`);
  const text = await response.text();
  assert.equal(response.status, 200, text);
  return JSON.parse(text);
}
