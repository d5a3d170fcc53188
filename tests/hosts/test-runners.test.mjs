import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { serveModel } from './support/model-server.mjs';
import { ALL_OK, bin, execute, sandbox } from './support/sandbox.mjs';

const jest = ['jest', '--json', '--rootDir', '.', '--testRegex', 'jest/conformance.spec.cjs'];
const vitest = ['vitest', 'run', 'vitest.spec.mjs', '--reporter=json'];
const commands = {
  Vitest: vitest,
  Jest: jest,
  'Jest with jsdom': [...jest, '--env', './jest/jsdom-with-fetch.cjs'],
};

for (const [name, [program, ...args]] of Object.entries(commands)) {
  test(name, async (t) => {
    const env = { MODEL_URL: await serveModel(t), EXPECTED: JSON.stringify(ALL_OK) };
    const report = join(sandbox, `${name}.json`);
    await execute(bin(program), [...args, `--outputFile=${report}`], { env });
    assert.equal(JSON.parse(readFileSync(report, 'utf8')).numPassedTests, 1);
  });
}
