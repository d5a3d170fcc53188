// Bundles a contender's one-tool agent, and starts it in several new processes.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const STARTS = 7;

export async function coldStarts(row, contender, seconds) {
  const { build } = await import('esbuild');
  const folder = mkdtempSync(join(tmpdir(), 'flyball-bench-'));
  const outfile = join(folder, 'agent.mjs');
  try {
    await build({
      stdin: {
        contents: `export { toolAgent } from './contenders/${contender}.mjs';`,
        resolveDir: import.meta.dirname,
      },
      // Some of the peers' dependencies are CommonJS, and require Node's own modules.
      banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
      // Optional imports of xsai that this agent never reaches.
      external: ['effect', 'sury', '@valibot/to-json-schema'],
      bundle: true,
      minify: true,
      platform: 'node',
      format: 'esm',
      outfile,
    });
    const args = [join(import.meta.dirname, 'first-answer.mjs'), row.id, contender, outfile];
    return {
      samples: Array.from({ length: seconds === 0 ? 1 : STARTS }, () => Number(execFileSync(process.execPath, args))),
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
