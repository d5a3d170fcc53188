// The manual's pages and their samples, for every suite that runs some.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';

export const root = new URL('../../', import.meta.url);
export const textOf = (path) => readFileSync(new URL(path, root), 'utf8');
export const capturesOf = (text, pattern) => Array.from(text.matchAll(pattern), ([, captured]) => captured);

const inDocs = readdirSync(new URL('docs', root)).filter((name) => name.endsWith('.md'));
export const PAGES = ['README.md', ...inDocs.map((name) => `docs/${name}`)];

const FENCE = /^ *(```+|~~~+)(.*)\n([\s\S]*?)^ *\1/gm;
export const proseOf = (page) => textOf(page).replace(FENCE, '');
export const fencesOf = (page) =>
  Array.from(textOf(page).matchAll(FENCE), ([, , language, code]) => ({ language, code }));
/** Every fence but drawings and commands. */
export const samplesOf = (page) => fencesOf(page).filter(({ language }) => !['text', 'sh'].includes(language));

/**
 * Declares the test of a page's samples. `body` gets the test's context and `take(language, count)`, which gives the
 * next `count` samples in that language, joined, or else all of them. A sample that is not taken fails the test.
 */
export function testPage(page, body) {
  test(`the samples of ${page}`, async (t) => {
    const left = new Set(samplesOf(page));
    await body(t, (language, count) => {
      const taken = [...left].filter((sample) => sample.language === language).slice(0, count);
      assert.ok(taken.length >= (count ?? 1), `${page} has too few ${language} samples.`);
      for (const sample of taken) left.delete(sample);
      return taken.map(({ code }) => code).join('');
    });
    assert.deepEqual([...left], [], `No test runs these samples of ${page}.`);
  });
}

/** Runs a module in a process of its own, and gives the lines that it printed. Its imports resolve from `cwd`. */
export async function linesPrintedBy(source, { cwd = root, env = {}, flags = [] } = {}) {
  // Not the caller's environment, which may hold a real key.
  const running = promisify(execFile)(process.execPath, [...flags, '--input-type=module'], {
    cwd,
    env,
    timeout: 120_000,
  });
  running.child.stdin.end(source);
  return (await running).stdout.split('\n').slice(0, -1);
}

/** A comment that starts with `=>` is a line that the program must print. */
export async function assertPrintsWhatItSays(source, options) {
  const said = capturesOf(source, /\/\/ => (.*)/g);
  assert.notDeepEqual(said, [], 'The samples must say what they print.');
  assert.deepEqual(await linesPrintedBy(source, options), said);
}
