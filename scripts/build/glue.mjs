// wasm-bindgen writes a module that serves one instance. This makes it a function that serves one for each call.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { StepError } from './workspace.mjs';

const EXPORT = /^export (?=(?:async )?(?:function|class|const) ([\w$]+))/gm;

// What wasm-bindgen adds for hosts and uses that flyball does not have. Where one stops matching, it only stays in.
const UNUSED = [
  /^if \(!\('encodeInto' in .*?^}\n/ms,
  /^ {4}if \(realloc === undefined\) {.*?^ {4}}\n/ms,
  /^function (__wbindgen_init_externref_table|__wbg_set_wasm)\(.*?^}\n/gms,
  /^if \(Symbol\.dispose\) .*\n/gm,
  // Lengths and addresses are scaled by the size of a byte.
  / [*/] 1\b/g,
  // After a throw the instance is dropped, so nothing need be freed.
  /^ +if \(ptr\d\) { wasm\.__wbindgen_free.*\n/gm,
  // The driver frees what it makes, so objects need not be registered for finalization.
  /^const \w+Finalization = .*?\)\);\n/gms,
  /^ +\w+Finalization\.(un)?register\(.*\n/gm,
];

// Steps that change nothing here: wasm makes numbers of its arguments itself, and the rethrow had only the freeing in it.
const COERCION = /^ +const (val\d+) = \+(\w+);\n(.*?[ (])\1\b/ms;
const RETHROW = /^ +try {\n((?:(?! +try {).*\n)*?) +} catch \(e\) {\n +throw e;\n +}\n/gm;

function withoutIdleSteps(glue) {
  const shorter = glue.replace(COERCION, '$3$2').replace(RETHROW, '$1');
  return shorter === glue ? glue : withoutIdleSteps(shorter);
}

// wasm-bindgen copies ASCII a character at a time, which for a long text took half of a run. Short ones must stay with
// that: Bun 1.3 damages an emoji at the start of a text if there is room for only three bytes.
const CHARACTER_LOOP = /^( {4}for \(; offset < len;.*?^ {4}})\n.*?arg = arg\.slice\(offset\);\s+}/ms;
const ALL_AT_ONCE = `    let read;
    if (len > 64) ({ read, written: offset } = cachedTextEncoder.encodeInto(arg, mem.subarray(ptr, ptr + len)));
    else$1
    read ??= offset;
    if (read !== len) {
        arg = arg.slice(read);`;

/** The glue and its types by file name, from the folder that wasm-bindgen's `bundler` target wrote. */
export function glueFactory(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const glue = read('flyball_bg.js');
  // By xtask/src/names.rs.
  const letters = new Map(
    read('names.txt')
      .trim()
      .split('\n')
      .map((line) => line.split(' ')),
  );
  const body = withoutIdleSteps([EXPORT, ...UNUSED].reduce((text, pattern) => text.replace(pattern, ''), glue))
    .replace(CHARACTER_LOOP, ALL_AT_ONCE)
    .replace(/\bwasm\.(\w+)/g, (use, name) => (letters.has(name) ? `wasm.${letters.get(name)}` : use));
  if (/^(import|export)\b/m.test(body)) {
    throw new StepError('the wasm-bindgen glue has an import or export that scripts/build/glue.mjs cannot wrap.');
  }
  const names = [...glue.matchAll(EXPORT)].map(([, name]) => name).filter((name) => body.includes(name));
  const imports = names.filter((name) => name.startsWith('__wb') && letters.has(name));
  const exports = names.filter((name) => !name.startsWith('__wb'));
  return {
    'glue.js': `export function link(module, host) {
${body}
wasm = new WebAssembly.Instance(module, { host: { ${imports.map((name) => `${letters.get(name)}: ${name}`).join(', ')} } }).exports;
return { ${[...exports, 'memory: wasm.memory', 'core: wasm'].join(', ')} };
}
`,
    'glue.d.ts': `import type * as Exports from './exports.js';
export function link(module: WebAssembly.Module, host: object): typeof Exports & { memory: WebAssembly.Memory; core: WebAssembly.Exports };
`,
    // Symbol.dispose would make users add a `lib` to their tsconfig.
    'exports.d.ts': `${read('flyball.d.ts').replace(/^.*\[Symbol\.dispose\].*\n/gm, '')}\nexport {};\n`,
  };
}
