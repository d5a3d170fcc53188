// `npm run test:all` runs every heavy suite; `npm run test:all -- hosts` runs one; `-- --install` only installs.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { runInFolder, setUpFolder } from './build/folder.mjs';
import { build } from './build/index.mjs';
import { main, root, StepError } from './build/workspace.mjs';

const suites = [...readdirSync(join(root, 'tests')).map((name) => `tests/${name}`), 'www'].filter((folder) =>
  existsSync(join(root, folder, 'package.json')),
);

function suiteNamed(name) {
  const suite = suites.find((folder) => basename(folder) === basename(name));
  if (suite) return suite;
  throw new StepError(
    `there is no suite "${name}". Choose from: ${suites.map((suite) => basename(suite)).join(', ')}.`,
  );
}

await main(async () => {
  const args = process.argv.slice(2);
  const names = args.filter((arg) => arg !== '--install');
  const chosen = names.length > 0 ? names.map(suiteNamed) : suites;
  await build();
  if (args.includes('--install')) {
    for (const suite of chosen) await setUpFolder(suite);
    return;
  }
  const results = [];
  for (const suite of chosen) {
    const started = Date.now();
    const failure = await runInFolder(suite, 'test').catch((error) => error.message);
    results.push({ suite, failure, seconds: Math.round((Date.now() - started) / 1000) });
  }
  for (const { suite, failure, seconds } of results) {
    console.log(`${suite}: ${failure ?? 'passed'}, ${seconds} s`);
    if (failure) process.exitCode = 1;
  }
});
