// `node fuzz/run.mjs [seconds] [target...]`: runs libFuzzer on stable Rust, one target at a time. Needs a C++ compiler.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const here = fileURLToPath(new URL('.', import.meta.url));
const [seconds = '300', ...chosen] = process.argv.slice(2);
const targets = chosen.length > 0 ? chosen : readdirSync(join(here, 'targets')).map((file) => basename(file, '.rs'));

function readAll(folder, ending) {
  const files = readdirSync(join(here, folder), { recursive: true }).filter((file) => file.endsWith(ending));
  return files.map((file) => readFileSync(join(here, folder, file), 'utf8'));
}

const coverage = ['level=4', 'inline-8bit-counters', 'pc-table', 'trace-compares'];
const RUSTFLAGS = ['-Cpasses=sancov-module', ...coverage.map((flag) => `-Cllvm-args=-sanitizer-coverage-${flag}`)];
// Naming the target keeps these flags away from build scripts, which have no libFuzzer to link.
const [, host] = execFileSync('rustc', ['-vV'], { encoding: 'utf8' }).match(/host: (\S+)/);
execFileSync('cargo', ['build', '--release', '--target', host], {
  cwd: here,
  env: { ...process.env, RUSTFLAGS: RUSTFLAGS.join(' ') },
  stdio: 'inherit',
});

const literals = readAll('../src/wire', '.rs').flatMap((source) => source.match(/"[\w .|]+"/g) ?? []);
const words = new Set([...literals.join().match(/\w{3,40}/g), '\\\\ud83d', '\\\\ude00']);
const dictionary = join(here, 'target/words.dict');
writeFileSync(dictionary, [...words].map((word) => `"${word}"\n`).join(''));

const cases = readAll('../tests/fixtures/wire', '.json').map((text) => JSON.parse(text));
for (const target of targets) {
  const corpus = join(here, 'target/corpus', target);
  mkdirSync(corpus, { recursive: true });
  const seeds = cases.filter(({ protocol }) => target === 'sse' || protocol === target).flatMap((one) => one.responses);
  for (const [index, { body }] of seeds.entries()) writeFileSync(join(corpus, `seed-${index}`), body);
  const flags = [`-max_total_time=${seconds}`, '-max_len=4096', '-timeout=20', `-dict=${dictionary}`];
  execFileSync(join(here, 'target', host, 'release', target), [corpus, ...flags], {
    cwd: join(here, 'target'),
    stdio: 'inherit',
  });
}
