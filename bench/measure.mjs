// `node measure.mjs <row> <contender> [seconds]` times one contender on one row in this process, and prints JSON.
// To profile it: `node --cpu-prof measure.mjs loop/long flyball 5`. With 0 seconds it runs once, as a check.
// A row of width takes a multiple of its usual size, as in `width-tools/zod@10`.
import { coldStarts } from './cold-start.mjs';
import { TABLES } from './rows.mjs';

const WARM_UP_MS = 500;
const LEAST_SAMPLES = 3;
/** A run this long is its own warm-up, and is not repeated. */
const LONG_RUN_MS = 5000;

async function warmRuns(row, contender, seconds) {
  const { open } = await import(`./hosts/${row.host ?? 'node'}.mjs`);
  const host = await open(row.workload(row.size * scale), contender);
  try {
    return await sampled(host.sample, seconds);
  } finally {
    await host.stop?.();
  }
}

async function sampled(sample, seconds) {
  const warmAt = performance.now() + WARM_UP_MS;
  const { ms: first, sentBytes } = await sample();
  // After one round, since a faster contender goes on to make more.
  const peakMegabytes = process.resourceUsage().maxRSS / 1024;
  if (seconds === 0 || first > LONG_RUN_MS) return { samples: [first], peakMegabytes, sentBytes };
  while (performance.now() < warmAt) await sample();
  const [samples, endAt] = [[], performance.now() + seconds * 1000];
  while (samples.length < LEAST_SAMPLES || performance.now() < endAt) samples.push((await sample()).ms);
  return { samples, peakMegabytes, sentBytes };
}

const [name = '', contender, seconds = 0.7] = process.argv.slice(2);
const [id, scale = 1] = name.split('@');
const rows = TABLES.flatMap((table) => table.rows);
const row = rows.find((row) => row.id === id && row.contenders.includes(contender));
if (!row) {
  const choices = rows.map((row) => `  ${row.id}: ${row.contenders.join(', ')}`);
  console.error(['Usage: node measure.mjs <row> <contender> [seconds]', ...choices].join('\n'));
  process.exit(1);
}
const { samples, ...rest } = await (row.isCold ? coldStarts : warmRuns)(row, contender, Number(seconds));
const ms = samples.toSorted((a, b) => a - b)[samples.length >> 1];
console.log(JSON.stringify({ ms, samples: samples.length, ...rest }));
