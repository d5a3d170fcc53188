// The samples of a page, joined, are one program. A comment that starts with `=>` is a line that it must print.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

const root = new URL('../../', import.meta.url);
const capturesOf = (text, pattern) => [...text.matchAll(pattern)].map(([, captured]) => captured);

for (const page of ['running', 'tools', 'testing']) {
  test(`the samples of docs/${page}.md print what they say`, () => {
    const input = capturesOf(readFileSync(new URL(`docs/${page}.md`, root), 'utf8'), /^```js\n(.*?)^```/gms).join('');
    const printed = execFileSync(process.execPath, ['--input-type=module'], { input, cwd: root, encoding: 'utf8' });
    assert.deepEqual(printed.trimEnd().split('\n'), capturesOf(input, /\/\/ => (.*)/g));
  });
}
