import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/build/workspace.mjs';
import { serveModel } from './support/model-server.mjs';
import { assertConforms, execute, sandbox } from './support/sandbox.mjs';

// Outside the repository, where no package that flyball fails to declare could be found.
test('the last commit installs from a git URL', async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), 'flyball-git-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'package.json'), '{ "private": true }\n');
  for (const file of ['cli.mjs', 'conformance.mjs']) cpSync(join(sandbox, file), join(cwd, file));
  await execute('npm', ['install', '--no-audit', '--prefer-offline', `git+${pathToFileURL(root)}`], { cwd });
  assertConforms(JSON.parse(await execute(process.execPath, ['cli.mjs', await serveModel(t)], { cwd })));
});
