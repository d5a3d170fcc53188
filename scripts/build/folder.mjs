// Runs an npm script in a folder that has a package.json of its own.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findNode, installPackages } from './toolchain.mjs';
import { root, run, withPath } from './workspace.mjs';

const NO_TELEMETRY = {
  DO_NOT_TRACK: '1',
  DENO_NO_UPDATE_CHECK: '1',
  LANGSMITH_TRACING: 'false',
  NEXT_TELEMETRY_DISABLED: '1',
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  WRANGLER_SEND_METRICS: 'false',
};

/** Installs what a folder needs, and gives the options for running a program there. */
export async function setUpFolder(name) {
  const folder = join(root, name);
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const oldestNode = Number(manifest.engines?.node?.match(/\d+/)?.[0] ?? 0);
  const node = oldestNode > Number.parseInt(process.versions.node, 10) ? await findNode(24) : process.execPath;
  const env = { ...withPath(dirname(node)), ...NO_TELEMETRY };
  if (manifest.dependencies || manifest.devDependencies) installPackages(folder, env);
  return { cwd: folder, env };
}

export async function runInFolder(name, script, args = []) {
  run('npm', ['run', script, '--', ...args], await setUpFolder(name));
}
