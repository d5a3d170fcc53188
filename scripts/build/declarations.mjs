// Type declarations, once for ES modules and once for CommonJS, since TypeScript tells the two apart by location.
import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { filesIn, root, run, toStderr, writeFile } from './workspace.mjs';

const RELATIVE_IMPORT = /((?:from |import\(|module )['"])(\.\.?(?:\/[^'"]*?)?)(?:\.[jt]s)?(?=['"])/g;

export function declare(entries) {
  const types = join(root, 'dist/types');
  const emit = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck'];
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  run(process.execPath, [tsc, ...emit, '--rootDir', 'pkg-js', '--outDir', types], { stdio: toStderr });
  mkdirSync(join(types, 'wasm/generated'));
  copyFileSync(join(root, 'pkg-js/wasm/generated/exports.d.ts'), join(types, 'wasm/generated/exports.d.ts'));
  for (const file of filesIn('dist/types')) nameImportsInFull(join(root, file));
  cpSync(types, join(root, 'dist/cjs/types'), { recursive: true });
  for (const [name, source] of Object.entries(entries)) {
    const text = `export * from '${source.replace('pkg-js', '../types').replace(/ts$/, 'js')}';\n`;
    for (const core of ['dist/core', 'dist/cjs/core']) writeFile(join(root, core, `${name}.d.ts`), text);
  }
}

/** Projects that resolve modules as Node does need each relative import to end in `.js`. */
function nameImportsInFull(file) {
  const text = readFileSync(file, 'utf8').replace(RELATIVE_IMPORT, (_, start, path) =>
    existsSync(join(dirname(file), `${path}.d.ts`)) ? `${start}${path}.js` : `${start}${path}/index.js`,
  );
  writeFile(file, text);
}
