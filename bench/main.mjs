// `npm start -- [words]` prints the tables, or only the rows whose id has one of the words.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { LABELS, TABLES } from './rows.mjs';

const here = import.meta.dirname;
const line = (cells) => console.log(`| ${cells.join(' | ')} |`);
const figure = (number) => Number(number.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 4 });
const manifest = (folder) => JSON.parse(readFileSync(join(here, folder, 'package.json'), 'utf8'));

/** A contender that fails its check gives `NaN`, and fails the command. */
function measure(row, contender, scale = 1) {
  const args = [join(here, 'measure.mjs'), `${row.id}@${scale}`, contender];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  if (status === 0) return JSON.parse(stdout);
  console.error(`${contender} failed on ${row.id}:\n${stderr.slice(0, 3000)}`);
  process.exitCode = 1;
  return { ms: NaN, peakMegabytes: NaN };
}

/** Other work on the machine only ever slows a process, so each contender's best round is the truest. */
function measureInTurns(row, rounds) {
  const all = Array.from({ length: rounds }, () => row.contenders.map((contender) => measure(row, contender)));
  return row.contenders.map((_, at) => all.map((round) => round[at]).reduce((a, b) => (b.ms < a.ms ? b : a)));
}

function comparison(title, values, unit, { contenders, lead }) {
  const [own] = values;
  const cells = values.map((value, at) => `${figure(value)} ${unit}${at ? ` (${figure(value / own)}x)` : ''}`);
  const best = lead && Math.min(...lead.map((name) => values[contenders.indexOf(name)]));
  line([title, ...cells, ...(lead ? [`${figure(best / own)}x`] : [])]);
}

function printHead(title, columns) {
  console.log(`\n### ${title}\n`);
  line(['Workload', ...columns]);
  line(['---', ...columns.map(() => '---:')]);
}

/** A request holds the whole history, so a job's own growth is often more than tenfold: that of its bytes is shown too. */
function printGrowth({ title }, rows) {
  printHead(title, ['flyball', 'At ten times', 'Growth', 'Growth of bytes sent', 'Best peer', 'At ten times']);
  for (const row of rows) {
    const sizes = [1, 10].map((scale) => row.contenders.map((name) => ({ name, ...measure(row, name, scale) })));
    const [[usual], [large]] = sizes;
    const bestPeers = sizes.map(([own, ...peers]) => {
      const [best] = peers.toSorted((a, b) => a.ms - b.ms);
      return best ? `${LABELS[best.name] ?? best.name}, ${figure(best.ms)} ms (${figure(best.ms / own.ms)}x)` : '';
    });
    const growth = ['ms', 'sentBytes'].map((key) => (usual[key] ? `${figure(large[key] / usual[key])}x` : ''));
    const times = [usual, large].map(({ ms }) => `${figure(ms)} ms`);
    line([row.title.replace('#', figure(row.size)), ...times, ...growth, ...bestPeers]);
  }
}

function printTable(table, rows) {
  if (table.showsGrowth) return printGrowth(table, rows);
  const { title, contenders, lead, perTurn } = table;
  const columns = perTurn
    ? ['Without', 'With', 'Added']
    : [...contenders.map((name) => LABELS[name] ?? name), ...(lead ? ['Lead over the best full kit'] : [])];
  printHead(`${title}${table.rounds ? ` (best of ${table.rounds} rounds)` : ''}`, columns);
  for (const row of rows) {
    const results = measureInTurns(row, table.rounds ?? 1);
    const [times, peaks] = ['ms', 'peakMegabytes'].map((key) => results.map((result) => result[key]));
    if (perTurn) line([row.title, ...[...times, times[1] - times[0]].map((ms) => `${figure(ms / perTurn)} ms`)]);
    else comparison(row.title, times, 'ms', table);
    if (row.showsMemory) comparison('Peak memory of that process', peaks, 'MB', table);
  }
}

const words = process.argv.slice(2);
const isChosen = (row) => words.length === 0 || words.some((word) => row.id.includes(word));
const allRows = TABLES.flatMap((table) => table.rows);
if (!allRows.some(isChosen)) {
  console.error(`No row matches "${words.join(' ')}". The rows are: ${allRows.map((row) => row.id).join(', ')}.`);
  process.exit(1);
}

const packages = Object.keys(manifest('.').dependencies);
console.log(`Node ${process.versions.node} on ${cpus().length} cores of ${cpus()[0]?.model}.`);
console.log(`${packages.map((name) => `${name} ${manifest(`node_modules/${name}`).version}`).join(', ')}.`);
console.log('Each time is a median after warm-up, or a single run if that takes over 5 s.');
console.log("A ratio is against the first column's figure.");
for (const table of TABLES) if (table.rows.some(isChosen)) printTable(table, table.rows.filter(isChosen));
