import assert from 'node:assert/strict';
import { copyFileSync, globSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { build } from 'esbuild';
import { root } from '../../scripts/build/workspace.mjs';
import { serveModel } from './support/model-server.mjs';
import { assertConforms, bin, execute, sandbox, tarball } from './support/sandbox.mjs';

const installed = join(sandbox, 'node_modules/flyball');
const read = (file) => readFileSync(join(installed, file), 'utf8');
const manifest = JSON.parse(read('package.json'));
const subpaths = readdirSync(join(installed, 'dist/default'))
  .map((file) => file.replace('.js', ''))
  .filter((name) => name !== 'index');

const evaluate = async (code, ...args) =>
  JSON.parse(await execute(process.execPath, ['--input-type=module', '--eval', code, ...args]));

async function bundled(contents, options) {
  const stdin = { contents, resolveDir: sandbox };
  return (await build({ stdin, bundle: true, minify: true, format: 'esm', write: false, ...options })).outputFiles[0]
    .text;
}

test('publint has nothing to say', async () => {
  assert.match(await execute(bin('publint'), ['run', tarball, '--strict']), /All good/);
});

test('the types resolve under every module resolution', async () => {
  const entries = ['.', 'slim', 'slim/flows', ...subpaths];
  assert.match(
    await execute(bin('attw'), [tarball, '--no-definitely-typed', '--entrypoints', ...entries]),
    /No problems/,
  );
});

test('a strict TypeScript project compiles, as ES modules and as CommonJS', async () => {
  copyFileSync(join(sandbox, 'types/consumer.mts'), join(sandbox, 'types/consumer.cts'));
  const flags = ['--ignoreConfig', '--strict', '--noEmit', '--module', 'node16', '--target', 'es2022'];
  await execute(join(root, 'node_modules/.bin/tsc'), [...flags, 'types/consumer.mts', 'types/consumer.cts']);
});

test('instanceof holds for errors across the ESM and CommonJS copies', async (t) => {
  const code = `
    import { createRequire } from 'node:module';
    const copies = [await import('flyball'), createRequire(import.meta.url)('flyball')];
    const seen = [copies[0].run === copies[1].run];
    for (const [own, other] of [copies, copies.toReversed()]) {
      const agent = new own.Agent({ name: 'a', model: own.openaiChat('m', { baseURL: process.argv[1] }) });
      const error = await own.run(agent, 'hi', { maxTurns: 0 }).catch((error) => error);
      seen.push(['MaxTurnsExceededError', 'AgentsError', 'UserError'].map((name) => error instanceof other[name]));
    }
    console.log(JSON.stringify(seen));`;
  assert.deepEqual(await evaluate(code, await serveModel(t)), [false, [true, true, false], [true, true, false]]);
});

test('importing touches neither the wasm, the network nor a timer', async () => {
  const code = `
    const touched = [];
    for (const name of ['WebAssembly', 'fetch', 'setTimeout', 'setInterval', 'atob', 'crypto', 'TextEncoder', 'TextDecoder']) {
      Object.defineProperty(globalThis, name, { get: () => void touched.push(name) });
    }
    for (const entry of ['', '/testing', '/flows', '/stores', '/proxy', '/ai-sdk']) await import('flyball' + entry);
    console.log(JSON.stringify(touched));`;
  assert.deepEqual(await evaluate(code), []);
});

test('flyball/slim carries no wasm, asks for it, and conforms once a load succeeds', async (t) => {
  const alias = { flyball: 'flyball/slim' };
  const exports = "export { setWasmModule } from 'flyball'; export { conform } from './conformance.mjs';";
  const outfile = join(sandbox, 'built/slim.mjs');
  await build({
    stdin: { contents: exports, resolveDir: sandbox },
    absWorkingDir: sandbox,
    bundle: true,
    format: 'esm',
    alias,
    outfile,
  });
  assert.doesNotMatch(readFileSync(outfile, 'utf8'), /[\w+/]{1000}/);
  const [{ conform, setWasmModule }, model] = [await import(outfile), await serveModel(t)];
  assert.match((await conform(model))['tool run'], /^UserError: .*setWasmModule/);
  setWasmModule(() => Promise.reject(new Error('offline')));
  assert.match((await conform(model))['tool run'], /^SystemError: .*offline/);
  setWasmModule(() => readFileSync(join(installed, 'dist/flyball.wasm')));
  assertConforms(await conform(model));
  assert.throws(() => setWasmModule(new Uint8Array()), { name: 'UserError' });
});

test('a bundle has the wasm once if it runs anything, and otherwise not at all', async () => {
  // Longer than any of the parts that come beside the core.
  const copiesOfWasm = async (code) => (await bundled(code)).match(/(?<=")[\w+/]{60000,}/g)?.length ?? 0;
  assert.equal(await copiesOfWasm("export { graph } from 'flyball/flows';"), 1);
  assert.equal(await copiesOfWasm("export * from 'flyball'; export * from 'flyball/flows';"), 1);
  assert.equal(await copiesOfWasm("export { MaxTurnsExceededError, resolveTurnLimit } from 'flyball';"), 0);
});

test('the single file has every export of the entries that it joins', async () => {
  const code = `
    const single = await import('flyball/flyball.min.js');
    const entries = await Promise.all(['', '/testing', '/flows', '/stores'].map((entry) => import('flyball' + entry)));
    console.log(JSON.stringify(entries.flatMap(Object.keys).filter((name) => !(name in single))));`;
  assert.deepEqual(await evaluate(code), []);
});

test('the code imports only declared packages, and has no import.meta or eval', () => {
  const declared = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
  for (const file of globSync('dist/{core,types}/**/*.{js,ts}', { cwd: installed })) {
    const code = read(file).replace(/\/\*.*?\*\//gs, '');
    assert.doesNotMatch(code, /import\.meta|\beval\(|new Function\(/, file);
    for (const [, name] of code.matchAll(/(?:^(?:import|export|}).* from |\bimport\()["']((?:@[\w-]+\/)?[\w:-]+)/gm)) {
      assert.ok(declared.includes(name) || name.startsWith('cloudflare:'), `${file} imports ${name}`);
    }
  }
  for (const name in manifest.peerDependencies) assert.ok(manifest.peerDependenciesMeta[name]?.optional, name);
});

test('the wasm names no folder of this machine and has no name section', () => {
  const wasm = readFileSync(join(installed, 'dist/flyball.wasm'));
  for (const path of [root, `${homedir()}/`, 'registry/src']) assert.ok(!wasm.includes(path), path);
  assert.deepEqual(WebAssembly.Module.customSections(new WebAssembly.Module(wasm), 'name'), []);
});

test('no lock file names a registry', async () => {
  const locks = (await execute('git', ['ls-files', '*package-lock.json'], { cwd: root })).trim().split('\n');
  for (const lock of locks) assert.doesNotMatch(readFileSync(join(root, lock), 'utf8'), /"resolved": "http/, lock);
});
