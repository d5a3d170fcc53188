import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';

test('types are inferred from each schema library, and the adapters take the real packages', () => {
  const { status, stdout } = spawnSync(process.execPath, ['../../node_modules/typescript/bin/tsc'], {
    cwd: import.meta.dirname,
    encoding: 'utf8',
  });
  assert.deepEqual([stdout, status], ['', 0]);
});
