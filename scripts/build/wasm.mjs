// Rust to wasm and glue. Results are kept in the cache under a hash of their inputs, so checkouts share the work.
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { deflateSync } from 'node:zlib';
import { glueFactory } from './glue.mjs';
import { pack } from './pack.mjs';
import { PARTS } from './parts.mjs';
import { WASM_TARGET, wasmRust } from './toolchain.mjs';
import {
  cache,
  cached,
  filesIn,
  fingerprint,
  note,
  outputOf,
  quick,
  root,
  run,
  StepError,
  toStderr,
  withLock,
  writeFile,
} from './workspace.mjs';

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
const targetDir = join(cache, 'target');
const profile = quick ? 'quick' : 'release';

// Faster than the profile's own level. More inlining than this gains 3%, and costs a cold start twice that.
const FOR_SERVERS = [
  '-Copt-level=2',
  '-Cllvm-args=-inline-threshold=60 -inlinehint-threshold=100 -unroll-threshold=0',
  '--cfg=for_servers',
];

// What rustc's wasm32 target enables. They are named because stripping removes the section that lists them.
const FEATURES = [
  'bulk-memory',
  'multivalue',
  'mutable-globals',
  'nontrapping-float-to-int',
  'reference-types',
  'sign-ext',
];

// Functions with large frames stay apart, so offsets stay short and alike. Not for json/, which is compiled for speed.
const SMALL_FRAMES = ['-Cllvm-args=-inline-max-stacksize=64'];

// These passes keep values in more locals, so that like code no longer looks alike. Engines do that work themselves.
const FEWER_LOCALS = [
  '-Cllvm-args=-disable-lsr -enable-pre=false -enable-load-pre=false -disable-machine-licm -disable-licm-promotion',
];

/** The folder that holds flyball.wasm, small.wasm and, under generated/, the modules that pkg-js/wasm imports. */
export async function buildWasm() {
  const env = await wasmRust();
  const inputs = [
    '.cargo',
    'Cargo.toml',
    'Cargo.lock',
    'json',
    'src',
    'xtask',
    ...['wasm', 'glue', 'pack', 'parts', 'instructions'].map((name) => `scripts/build/${name}.mjs`),
  ];
  const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  const tools = [outputOf('rustc', ['--version'], env), packages['node_modules/binaryen'].version];
  const key = fingerprint(inputs.flatMap(filesIn), profile, tools);
  const folder = await cached(`wasm/${key}`, async (folder) => {
    note(`compiling the wasm (${profile})`);
    const bound = join(folder, 'bindgen');
    const [small, fast] = quick ? [bound, bound] : [join(bound, 'small'), join(bound, 'fast')];
    await withLock(`cargo-${profile}`, async () => {
      const xtask = await buildXtask(env);
      run(xtask, [compile(env, SMALL_FRAMES), small], { stdio: toStderr });
      if (fast !== small) run(xtask, [compile(env, FOR_SERVERS), fast], { stdio: toStderr });
    });
    await finish(small, fast, folder);
    rmSync(bound, { recursive: true });
    forgetUnused();
  });
  utimesSync(folder, new Date(), new Date());
  return folder;
}

async function buildXtask(env) {
  const program = process.platform === 'win32' ? 'xtask.exe' : 'xtask';
  const bindgen = readFileSync(join(root, 'Cargo.lock'), 'utf8').match(/"wasm-bindgen-cli-support"\s+version.*/)[0];
  const folder = await cached(`xtask/${fingerprint(filesIn('xtask'), bindgen)}`, (folder) => {
    cargoRustc(['--package', 'xtask', '--profile', 'xtask'], env);
    mkdirSync(folder, { recursive: true });
    copyFileSync(join(targetDir, 'xtask', program), join(folder, program));
  });
  return join(folder, program);
}

function compile(env, ownFlags) {
  // Panic messages hold source paths, which must not name this machine.
  const registries = join(env.CARGO_HOME || join(homedir(), '.cargo'), 'registry', 'src');
  const prefixes = [
    join(outputOf('rustc', ['--print', 'sysroot'], env), 'lib', 'rustlib', 'src', 'rust'),
    ...readdirSync(registries).map((name) => join(registries, name)),
  ];
  // These add to the flags in .cargo/config.toml, which flags from the environment would replace.
  const flags = `target.${WASM_TARGET}.rustflags=${JSON.stringify(prefixes.map((prefix) => `--remap-path-prefix=${prefix}=`))}`;
  const args = ['--lib', '--crate-type', 'cdylib', '--target', WASM_TARGET, '--profile', profile, '--config', flags];
  cargoRustc(args, { ...env, RUSTFLAGS: undefined, CARGO_ENCODED_RUSTFLAGS: undefined }, [
    ...FEWER_LOCALS,
    ...ownFlags,
  ]);
  return join(targetDir, WASM_TARGET, profile, 'flyball.wasm');
}

function cargoRustc(args, env, ownFlags = []) {
  // Cargo goes by file times, so it could take another checkout's output for this one's. A flag that names the
  // checkout prevents that, while the dependencies stay shared.
  const checkout = `--remap-path-prefix=${root}=`;
  run('cargo', ['rustc', '--quiet', '--target-dir', targetDir, ...args, '--', checkout, ...ownFlags], {
    env,
    stdio: toStderr,
  });
}

async function optimize(input, output, more = []) {
  if (quick) copyFileSync(input, output);
  else {
    const wasmOpt = join(root, 'node_modules/binaryen/bin/wasm-opt');
    const strip = ['--strip-debug', '--strip-producers', '--strip-target-features'];
    // The first kilobyte of memory is the far end of the stack, so it counts as unused.
    const passes = ['--low-memory-unused', '-ocimfs=0', '-Oz', ...more, '--reorder-locals'];
    // What these two save, compression saves better.
    passes.push('--skip-pass=local-cse', '--skip-pass=merge-similar-functions');
    const flags = [...passes, ...strip, ...FEATURES.map((name) => `--enable-${name}`)];
    await promisify(execFile)(process.execPath, [wasmOpt, input, ...flags, '-o', output]);
  }
  return readFileSync(output);
}

async function deflate(bytes) {
  if (quick) return deflateSync(bytes);
  // Each stream of a packed module wants a block of its own.
  return (await import('@gfx/zopfli')).default.zlibAsync(bytes, { blocksplittingmax: 48, numiterations: 60 });
}

/** Browsers get the `small` build, in parts or whole, and every other host the `fast` one. */
async function finish(small, fast, folder) {
  // A run of zeros deflates to less than the header of another data segment.
  const passes = ['--converge', '--skip-pass=memory-packing'];
  const optimized = (name) => optimize(join(small, `${name}.wasm`), join(small, `${name}.out`), passes);
  const files = glueFactory(small);
  if (files['glue.js'] !== glueFactory(fast)['glue.js']) throw new StepError('the two builds need different glue.');
  const embed = (name, bytes) => {
    files[`${name}.js`] = `export const base64 = '${Buffer.from(bytes).toString('base64')}';\n`;
    files[`${name}.d.ts`] = 'export const base64: string;\n';
  };
  await Promise.all([
    optimize(join(fast, 'flyball_bg.wasm'), join(folder, 'flyball.wasm')).then((wasm) => embed('plain', wasm)),
    optimize(join(small, 'flyball_bg.wasm'), join(folder, 'small.wasm')),
    optimized('core').then(async (wasm) => {
      const { packed, layout } = pack(wasm);
      embed('deflated', await deflate(packed));
      files['layout.js'] = `export const layout = ${JSON.stringify(layout)};\n`;
      files['layout.d.ts'] = "export const layout: import('../sources/unpack.ts').Layout;\n";
    }),
    // A part is too small to gain by packing.
    ...Object.keys(PARTS).map(async (name) => embed(name, await deflate(await optimized(name)))),
  ]);
  for (const [name, text] of Object.entries(files)) writeFile(join(folder, 'generated', name), text);
}

function forgetUnused() {
  for (const name of readdirSync(join(cache, 'wasm'))) {
    const folder = join(cache, 'wasm', name);
    const lastUsed = statSync(folder, { throwIfNoEntry: false })?.mtimeMs;
    if (Date.now() - lastUsed > WEEK_MS) rmSync(folder, { recursive: true, force: true });
  }
}
