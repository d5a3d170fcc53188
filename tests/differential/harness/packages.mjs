// Builds the programs once for each package. Only the import line differs.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.env.OPENAI_AGENTS_DISABLE_TRACING = '1';

export const folder = fileURLToPath(new URL('..', import.meta.url));
const topics = readdirSync(`${folder}programs`).map((file) => file.replace('.ts', ''));

export const PEER = { main: '@openai/agents', testing: '@openai/agents/testing' };
export const FLYBALL = {
  main: new URL('../../../dist/default/index.js', import.meta.url).href,
  testing: new URL('../../../dist/default/testing.js', import.meta.url).href,
};

export async function load(entries) {
  const side = entries === PEER ? 'peer' : 'flyball';
  const outfile = `${folder}.built/${side}.mjs`;
  const changeImport = (plugin) =>
    plugin.onResolve({ filter: /^@openai\/agents/ }, ({ path }) => ({
      path: path === PEER.main ? entries.main : entries.testing,
      external: true,
    }));
  const lines = topics.map((topic) => `export * as '${topic}' from './programs/${topic}.ts';`);
  await build({
    stdin: { contents: `export { Stage } from './harness/stage.ts';${lines.join('')}`, resolveDir: folder },
    outfile,
    bundle: true,
    format: 'esm',
    packages: 'external',
    tsconfigRaw: {},
    plugins: [{ name: 'change-import', setup: changeImport }],
  });
  const { Stage, ...programs } = await import(outfile);
  const kit = await import(entries.main);
  kit.setTracingDisabled(true);
  return { side, Stage, programs };
}
