// `npm test` runs the Rust tests and tests/js. `npm test -- word` runs only the JS files with that word in their name.
import { build } from './build/index.mjs';
import { nativeRust } from './build/toolchain.mjs';
import { filesIn, main, run, StepError } from './build/workspace.mjs';

await main(async () => {
  const words = process.argv.slice(2);
  await build();
  if (words.length === 0) run('cargo', ['test', '--quiet'], { env: await nativeRust() });
  // Listed here because Node 20 takes no glob and Node 24 takes no folder.
  const files = filesIn('tests/js').filter(
    (file) => file.endsWith('.test.mjs') && (words.length === 0 || words.some((word) => file.includes(word))),
  );
  if (files.length === 0) throw new StepError(`no test file in tests/js matches "${words.join(' ')}".`);
  run(process.execPath, ['--test', '--test-reporter=spec', ...files]);
});
