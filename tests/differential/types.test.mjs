import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { folder } from './harness/packages.mjs';

for (const [kit, project, expected, other] of [
  ['@openai/agents', 'tsconfig.json', '/@openai/agents/', '/dist/core/index.d.ts'],
  ['flyball', 'tsconfig.flyball.json', '/dist/core/index.d.ts', '/@openai/agents/'],
]) {
  test(`the programs type-check against ${kit}`, () => {
    const args = ['../../node_modules/typescript/bin/tsc', '--project', project, '--listFiles'];
    const { status, stdout } = spawnSync(process.execPath, args, { cwd: folder, encoding: 'utf8' });
    assert.equal(status, 0, stdout.replace(/^\/.*\n/gm, ''));
    assert.ok(stdout.includes(expected) && !stdout.includes(other), `only the types of ${kit} were read`);
  });
}
