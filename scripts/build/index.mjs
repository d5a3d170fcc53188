import { copyFileSync, cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { installPackages } from './toolchain.mjs';
import { buildWasm } from './wasm.mjs';
import { filesIn, fingerprint, quick, root, withLock, writeFile } from './workspace.mjs';

const GENERATED = 'pkg-js/wasm/generated';

/** Sets up whatever is missing and brings dist/ up to date. */
export function build() {
  return withLock(`dist-${fingerprint([], root)}`, async () => {
    installPackages();
    const wasm = await buildWasm();
    const inputs = ['pkg-js', 'scripts/build', 'package.json', 'package-lock.json', 'tsconfig.json']
      .flatMap(filesIn)
      .filter((file) => !file.startsWith(GENERATED));
    const stamp = join(root, 'dist/.stamp');
    const key = fingerprint(inputs, basename(wasm));
    if (existsSync(join(root, GENERATED)) && existsSync(stamp) && readFileSync(stamp, 'utf8') === key) return;

    rmSync(join(root, 'dist'), { recursive: true, force: true });
    cpSync(join(wasm, 'generated'), join(root, GENERATED), { recursive: true });
    // Imported late: esbuild may have been installed only a moment ago.
    const { bundle, entries } = await import('./bundle.mjs');
    await bundle();
    for (const name of ['flyball.wasm', 'small.wasm']) copyFileSync(join(wasm, name), join(root, 'dist', name));
    if (!quick) (await import('./declarations.mjs')).declare(entries());
    writeFile(stamp, key);
  });
}
