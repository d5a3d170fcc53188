// Makes the sandbox, then runs the test files: all of them, or those whose names are given.
import { spawnSync } from 'node:child_process';
import { cpSync, globSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { findNode } from '../../../scripts/build/toolchain.mjs';
import { root, writeFile } from '../../../scripts/build/workspace.mjs';
import { execute, sandbox, suite, tarball } from './sandbox.mjs';

async function makeSandbox() {
  rmSync(sandbox, { recursive: true, force: true });
  cpSync(join(suite, 'apps'), sandbox, { recursive: true });
  writeFile(join(sandbox, 'package.json'), '{ "name": "sandbox", "private": true }\n');
  const packed = await execute('npm', ['pack', '--silent', '--pack-destination', sandbox], { cwd: root });
  renameSync(join(sandbox, packed.trim()), tarball);
  await execute('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', tarball]);

  // The same program for `require`,
  buildSync({
    entryPoints: [join(sandbox, 'cli.mjs'), join(sandbox, 'conformance.mjs')],
    outdir: join(sandbox, 'commonjs'),
    format: 'cjs',
    bundle: true,
    packages: 'external',
  });
  // and for pages and workers with no bundler, which import the single file by its URL.
  for (const file of ['conformance.mjs', 'pages/page.mjs', 'pages/worker.mjs']) {
    const source = readFileSync(join(sandbox, file), 'utf8');
    writeFile(join(sandbox, 'unbundled', file), source.replace(/'flyball[/\w]*'/g, "'/flyball.min.js'"));
  }
  cpSync(join(sandbox, 'node_modules/flyball/dist/flyball.min.js'), join(sandbox, 'unbundled/flyball.min.js'));
}

// Browsers and build tools call home, so they run in a network namespace that has only loopback.
const ISOLATE = ['unshare', '--net', '--map-root-user', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

function isolation() {
  if (spawnSync(ISOLATE[0], [...ISOLATE.slice(1), 'true']).status === 0) return ISOLATE;
  if (process.env.FLYBALL_OPEN_NETWORK === '1') return [];
  throw new Error('Cannot make a network namespace with unshare and ip. FLYBALL_OPEN_NETWORK=1 runs without one.');
}

function runTests(files, prefix = []) {
  if (files.length === 0) return;
  const flags = ['--test', '--test-reporter=spec', '--test-concurrency=2', '--test-timeout=600000'];
  const [program, ...args] = [...prefix, process.execPath, ...flags, ...files];
  if (spawnSync(program, args, { cwd: suite, stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}

const names = process.argv.slice(2);
const files = names.length > 0 ? names.map((name) => `${name}.test.mjs`) : globSync('*.test.mjs', { cwd: suite });
const needsRegistry = (file) => file === 'git-install.test.mjs';
// Found here, since installing one needs the network.
process.env.NODE_20 = await findNode(20);
process.env.NODE_24 = await findNode(24);
await makeSandbox();
runTests(
  files.filter((file) => !needsRegistry(file)),
  isolation(),
);
runTests(files.filter(needsRegistry));
