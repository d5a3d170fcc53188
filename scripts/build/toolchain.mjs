// Finds or installs, without root, the programs that the build and the tests need.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cached, note, outputOf, root, run, StepError, toStderr, withPath } from './workspace.mjs';

export const WASM_TARGET = 'wasm32-unknown-unknown';
const CONDA_RUST = '1.96.0';

const has = (program) => outputOf(program, ['--version']) !== undefined;

async function fromCondaForge(name, packages) {
  const prefix = await cached(name, (folder) => {
    note(`installing ${packages.join(', ')} into ${folder}`);
    const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '-c', 'conda-forge'];
    run('micromamba', [...args, ...packages], { stdio: toStderr });
  });
  return join(prefix, 'bin');
}

/** The environment in which `cargo` can build for wasm32. */
export async function wasmRust() {
  if (existsSync(outputOf('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET]) ?? '')) return process.env;
  if (has('micromamba')) {
    const packages = [`rust=${CONDA_RUST}`, `rust-std-${WASM_TARGET}=${CONDA_RUST}`];
    return withPath(await fromCondaForge(`rust-${CONDA_RUST}`, packages));
  }
  if (has('rustup')) {
    run('rustup', ['target', 'add', WASM_TARGET], { stdio: toStderr });
    return process.env;
  }
  throw new StepError(
    `building needs Rust with the ${WASM_TARGET} target. Install rustup or micromamba, then run this again.`,
  );
}

/** The environment in which `cargo` can build for this machine. */
export const nativeRust = async () => (has('cargo') ? process.env : wasmRust());

/** The path of a Node of that major version. */
export async function findNode(major) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'node'));
  const found = [process.execPath, ...onPath].find((node) => outputOf(node, ['--version'])?.startsWith(`v${major}.`));
  if (found) return found;
  if (!has('micromamba')) throw new StepError(`this needs Node ${major}. Put it on PATH, or install micromamba.`);
  return join(await fromCondaForge(`node-${major}`, [`nodejs=${major}`]), 'node');
}

const packagesOf = (lock) => (existsSync(lock) ? JSON.parse(readFileSync(lock, 'utf8')).packages : {});

/** Runs `npm ci` in a folder whose node_modules does not match its lock file. */
export function installPackages(folder = root, env = process.env) {
  const lock = join(folder, 'package-lock.json');
  if (!existsSync(lock)) throw new StepError(`${lock} is missing. Run \`npm install\` there, and commit it.`);
  const installed = packagesOf(join(folder, 'node_modules/.package-lock.json'));
  const stale = Object.entries(packagesOf(lock)).some(
    ([path, { version, optional }]) =>
      path.startsWith('node_modules/') && (installed[path] ? installed[path].version !== version : !optional),
  );
  if (!stale) return;
  // The root's own `prepare` is this build.
  const flags = folder === root ? ['--ignore-scripts'] : [];
  run('npm', ['ci', '--include=dev', '--no-audit', '--no-fund', '--prefer-offline', ...flags], {
    cwd: folder,
    env,
    stdio: toStderr,
  });
}
