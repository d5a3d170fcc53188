// What a page downloads for a one-tool agent: bundled for the browser, minified and gzipped.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from './build/index.mjs';
import { main, quick, root, StepError } from './build/workspace.mjs';

const BUDGET_BYTES = 150_000;

const APP = `
import { Agent, openaiChat, run, tool } from 'flyball';
const weather = tool({
  name: 'weather',
  description: 'The weather in a city',
  parameters: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
  execute: ({ city }) => 'Sunny in ' + city,
});
const model = openaiChat('model', { baseURL: 'http://localhost:11434/v1' });
const result = await run(new Agent({ name: 'Assistant', model, tools: [weather] }), 'Is it raining in Oslo?');
console.log(result.finalOutput);
`;

const gzipped = (text) => gzipSync(text, { level: 9 }).length;
const bytes = (count) => `${count.toLocaleString('en-US')} bytes`;

await main(async () => {
  if (quick) throw new StepError('a quick build says nothing about size. Unset FLYBALL_QUICK.');
  await build();
  const esbuild = await import('esbuild');
  const { outputFiles } = await esbuild.build({
    stdin: { contents: APP, resolveDir: root },
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'browser',
    write: false,
  });
  const { text } = outputFiles[0];
  const [, wasm] = readFileSync(join(root, 'pkg-js/wasm/generated/deflated.js'), 'utf8').split("'");
  if (!text.includes(wasm)) throw new StepError('the bundle does not hold the wasm.');
  const [total, js] = [gzipped(text), gzipped(text.replace(wasm, ''))];
  console.log(`One-tool agent, minified and gzipped: ${bytes(total)} (wasm ${bytes(total - js)}, JS ${bytes(js)})`);
  if (total > BUDGET_BYTES) throw new StepError(`that is ${bytes(total - BUDGET_BYTES)} over ${bytes(BUDGET_BYTES)}.`);
});
