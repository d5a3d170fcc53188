// `node measure.mjs <row> <contender> [seconds]` times one contender on one row in this process, and prints JSON.
// To profile it: `node --cpu-prof measure.mjs loop/long flyball 5`. With 0 seconds it runs once, as a check.
import { z } from 'zod';
import { coldStarts } from './cold-start.mjs';
import { TABLES } from './rows.mjs';
import { stage } from './trial.mjs';

const WARM_UP_MS = 500;
const LEAST_SAMPLES = 3;
/** A run this long is its own warm-up, and is not repeated. */
const LONG_RUN_MS = 5000;

async function warmRuns(row, contender, seconds) {
  const workload = row.workload();
  const { task, reset, check } = stage(workload, contender);
  const zod = z.object({ step: z.number(), note: z.string() });
  const runOnce = await (await import(`./contenders/${contender}.mjs`))[workload.job]({ ...task, zod });
  const sample = async () => {
    reset();
    const started = performance.now();
    const outputs = await Promise.all(Array.from({ length: workload.atOnce ?? 1 }, () => runOnce()));
    const elapsed = performance.now() - started;
    check(outputs);
    return elapsed;
  };

  const warmAt = performance.now() + WARM_UP_MS;
  const first = await sample();
  // After one round, since a faster contender goes on to make more.
  const peakMegabytes = process.resourceUsage().maxRSS / 1024;
  if (seconds === 0 || first > LONG_RUN_MS) return { samples: [first], peakMegabytes };
  while (performance.now() < warmAt) await sample();
  const [samples, endAt] = [[], performance.now() + seconds * 1000];
  while (samples.length < LEAST_SAMPLES || performance.now() < endAt) samples.push(await sample());
  return { samples, peakMegabytes };
}

const [id, contender, seconds = 0.7] = process.argv.slice(2);
const rows = TABLES.flatMap((table) => table.rows);
const row = rows.find((row) => row.id === id && row.contenders.includes(contender));
if (!row) {
  const choices = rows.map((row) => `  ${row.id}: ${row.contenders.join(', ')}`);
  console.error(['Usage: node measure.mjs <row> <contender> [seconds]', ...choices].join('\n'));
  process.exit(1);
}
const { samples, peakMegabytes } = await (row.isCold ? coldStarts : warmRuns)(row, contender, Number(seconds));
const ms = samples.toSorted((a, b) => a - b)[samples.length >> 1];
console.log(JSON.stringify({ ms, samples: samples.length, peakMegabytes }));
