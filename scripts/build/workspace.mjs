// Where things are, and how the build scripts run a program, name their inputs and share the cache.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url)).replace(/[\\/]$/, '');
export const cache = resolve(
  process.env.FLYBALL_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'flyball'),
);
export const quick = process.env.FLYBALL_QUICK === '1';

/** A failure that its message explains, so a stack would only be noise. */
export class StepError extends Error {}

/** Runs a script's work, and turns a failed step into a message and an exit code. */
export async function main(work) {
  try {
    await work();
  } catch (error) {
    console.error(error instanceof StepError ? `flyball: ${error.message}` : error);
    process.exitCode = 1;
  }
}

// Standard output belongs to the caller: `npm pack --json` runs the build.
export const note = (text) => console.error(`flyball: ${text}`);
export const toStderr = ['ignore', 2, 2];

export function run(command, args, options = {}) {
  const { status, signal, error } = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options });
  if (status === 0) return;
  const why = error?.message ?? signal ?? `exit code ${status}`;
  throw new StepError(`\`${[command, ...args].join(' ')}\` failed (${why})`);
}

/** What a program prints, or undefined if it is missing or fails. */
export function outputOf(command, args, env) {
  const { status, stdout } = spawnSync(command, args, { cwd: root, env, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

export const withPath = (folder) => ({ ...process.env, PATH: `${folder}${delimiter}${process.env.PATH}` });

/** The files at or under a path, sorted, relative to the repository. */
export function filesIn(path) {
  if (!statSync(join(root, path)).isDirectory()) return [path];
  return readdirSync(join(root, path))
    .sort()
    .flatMap((name) => filesIn(`${path}/${name}`));
}

export function fingerprint(files, ...settings) {
  const hash = createHash('sha256').update(JSON.stringify(settings));
  for (const file of files) hash.update(`\0${file}\0`).update(readFileSync(join(root, file)));
  return hash.digest('hex').slice(0, 20);
}

export function writeFile(path, contents) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
}

function holderIsGone(lock) {
  try {
    const pid = Number(readFileSync(lock, 'utf8'));
    if (pid > 0) process.kill(pid, 0);
    return false;
  } catch (error) {
    return error.code === 'ESRCH';
  }
}

/** Runs `work` while no other process holds the lock of that name. */
export async function withLock(name, work) {
  const lock = join(cache, 'locks', name);
  mkdirSync(dirname(lock), { recursive: true });
  for (let waits = 0; ; waits++) {
    try {
      writeFileSync(lock, String(process.pid), { flag: 'wx' });
      break;
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
    if (holderIsGone(lock)) rmSync(lock, { force: true });
    else await sleep(200);
    if (waits === 10) note(`waiting for another build, which holds ${lock}`);
  }
  try {
    return await work();
  } finally {
    rmSync(lock, { force: true });
  }
}

/** A folder of the cache, which `fill` makes once however many processes ask for it. */
export async function cached(name, fill) {
  const folder = join(cache, name);
  const complete = join(folder, '.complete');
  if (existsSync(complete)) return folder;
  await withLock(name.replaceAll('/', '-'), async () => {
    if (existsSync(complete)) return;
    rmSync(folder, { recursive: true, force: true });
    await fill(folder);
    writeFile(complete, '');
  });
  return folder;
}
