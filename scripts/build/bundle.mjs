// TypeScript to dist/. Every entry shares core/, which holds no wasm; a host's folder adds its way of loading it.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { INNER_NAMES } from './inner-names.mjs';
import { PARTS } from './parts.mjs';
import { filesIn, root, writeFile } from './workspace.mjs';

const SUBPATHS = ['testing', 'flows', 'stores', 'cloudflare', 'mcp', 'ai-sdk', 'otel', 'proxy'];
const HOSTS = ['default', 'node', 'browser', 'workerd', 'edge-light'];
// A page with no bundler cannot share code between files that it loads by URL, so these go in one.
const SINGLE_FILE = ['index', 'testing', 'flows', 'stores'];
const LOADER = 'pkg-js/wasm/index.ts';

const shared = { absWorkingDir: root, bundle: true, format: 'esm', platform: 'neutral', target: 'es2022' };

/** The source file of each entry, by the name that it has in dist/. */
export function entries() {
  const all = [['index', 'pkg-js/index.ts'], ...SUBPATHS.map((name) => [name, `pkg-js/${name}/index.ts`])];
  const present = all.filter(([, file]) => existsSync(join(root, file)));
  return Object.fromEntries(present[0]?.[0] === 'index' ? [...present, ['slim', 'pkg-js/wasm/slim.ts']] : present);
}

export async function bundle() {
  const outputs = await bundleCore();
  const hosted = Object.keys(entries()).filter((name) => name !== 'slim');
  for (const name of hosted) {
    const { exports } = outputs[`dist/core/${name}.js`];
    const needWasm = await exportsNeedingWasm(entries()[name], exports);
    for (const host of HOSTS)
      writeFile(join(root, 'dist', host, `${name}.js`), hostEntry(host, name, needWasm, exports));
  }
  await Promise.all([convertToCommonJs(), bundleSingleFile(hosted)]);
}

const importedWasm = {
  name: 'imported-wasm',
  setup(plugin) {
    plugin.onResolve({ filter: /\/flyball\.wasm/ }, ({ path }) => ({ path: `../.${path}`, external: true }));
  },
};

async function bundleCore() {
  const sources = HOSTS.map((host) => [`wasm/${host}`, `pkg-js/wasm/sources/${host}.ts`]);
  const { metafile, outputFiles } = await build({
    ...shared,
    entryPoints: { ...entries(), ...Object.fromEntries(sources), 'wasm/loader': LOADER },
    outdir: 'dist/core',
    chunkNames: 'shared/[hash]',
    splitting: true,
    mangleProps: INNER_NAMES,
    packages: 'external',
    plugins: [importedWasm],
    metafile: true,
    write: false,
  });
  // Our modules have no side effects, so importing a chunk for those alone would only slow a start and draw warnings.
  for (const { path, text } of outputFiles) {
    writeFile(path, withoutParameterFields(withOwnNames(text)).replace(/^import "\.[^"]*";\n/gm, ''));
  }
  return metafile.outputs;
}

/** esbuild calls a class that refers to itself `_Name`, which would show in logs and in `constructor.name`. */
function withOwnNames(code) {
  for (const [, name] of code.matchAll(/^var (\w+) = class _\1\b/gm)) {
    code = code.replace(`class _${name} `, 'class ').replace(new RegExp(`\\b_${name}\\b`, 'g'), name);
  }
  return code;
}

/** esbuild declares a field for each parameter property, after the constructor that sets it anyway. */
function withoutParameterFields(code) {
  const constructs = /^( {2}constructor\(.*\n(?: {4}.*\n)* {2}\}\n)((?: {2}\w+;\n)+)/gm;
  return code.replace(constructs, (_, body, fields) => {
    // The member's name may have been shortened, but not the field's.
    const isSet = (name) => new RegExp(`\\n {4}this\\.\\w+ = ${name}\\d*;\\n`).test(body);
    return body + fields.replace(/ {2}(\w+);\n/g, (field, name) => (isSet(name) ? '' : field));
  });
}

/** Bundles each export alone, to see whether the loader survives tree shaking. */
async function exportsNeedingWasm(file, names) {
  const oneExport = {
    name: 'one-export',
    setup(plugin) {
      plugin.onResolve({ filter: /^export:/ }, ({ path }) => ({ path: path.slice(7), namespace: 'export' }));
      plugin.onLoad({ filter: /./, namespace: 'export' }, ({ path }) => ({
        contents: `export { ${path} } from './${file}';`,
        resolveDir: root,
      }));
    },
  };
  const { metafile } = await build({
    ...shared,
    // Numbered, since `agent` and `Agent` would be one file.
    entryPoints: names.map((name, index) => ({ in: `export:${name}`, out: String(index) })),
    outdir: 'probe',
    packages: 'external',
    plugins: [oneExport],
    metafile: true,
    write: false,
    logLevel: 'error',
  });
  return names.filter((_, index) => metafile.outputs[`probe/${index}.js`].inputs[LOADER]?.bytesInOutput > 0);
}

function hostEntry(host, entry, needWasm, exports) {
  const core = `'../core/${entry}.js'`;
  const partOf = (name) => host === 'browser' && Object.keys(PARTS).find((part) => PARTS[part](entry, name));
  const wrapped = exports.filter((name) => needWasm.includes(name) || partOf(name));
  if (wrapped.length === 0) return `export * from ${core};\n`;
  const wrap = (name) => {
    const value = needWasm.includes(name) ? `/* @__PURE__ */ withWasm(source, $${name})` : `$${name}`;
    return partOf(name) ? `/* @__PURE__ */ withPart('${partOf(name)}', ${partOf(name)}Part, ${value})` : value;
  };
  const sources = ['source', ...new Set(wrapped.filter(partOf).map((name) => `${partOf(name)}Part`))];
  return [
    `import { ${wrapped.map((name) => `${name} as $${name}`).join(', ')} } from ${core};`,
    `import { ${sources.join(', ')} } from '../core/wasm/${host}.js';`,
    `import { withWasm${sources.length > 1 ? ', withPart' : ''} } from '../core/wasm/loader.js';`,
    `export * from ${core};`,
    ...wrapped.map((name) => `export const ${name} = ${wrap(name)};`),
    '',
  ].join('\n');
}

async function convertToCommonJs() {
  const otherHosts = HOSTS.filter((host) => host !== 'default').map((host) => `dist/core/wasm/${host}.js`);
  await build({
    ...shared,
    entryPoints: filesIn('dist').filter((file) => /^dist\/(core|default)\//.test(file) && !otherHosts.includes(file)),
    outdir: 'dist/cjs',
    outbase: 'dist',
    bundle: false,
    format: 'cjs',
    platform: 'node',
  });
  writeFile(join(root, 'dist/cjs/package.json'), '{ "type": "commonjs", "sideEffects": false }\n');
}

async function bundleSingleFile(hosted) {
  const parts = SINGLE_FILE.filter((name) => hosted.includes(name));
  const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  await build({
    ...shared,
    stdin: { contents: parts.map((name) => `export * from './dist/browser/${name}.js';`).join('\n'), resolveDir: root },
    outfile: 'dist/flyball.min.js',
    platform: 'browser',
    minify: true,
    banner: { js: `/*! flyball ${version} (MIT), with @cfworker/json-schema (MIT, by Jeremy Danyow) */` },
  });
}
