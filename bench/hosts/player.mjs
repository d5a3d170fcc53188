// The part of a measurement that is in the host, beside the contender.
import { z } from 'zod';
import { stage } from '../trial.mjs';

function zodOf({ usesJsonSchema, parcels }) {
  if (usesJsonSchema) return;
  const parcel = z.object({ id: z.string(), grams: z.number(), state: z.enum(['packed', 'sent']) });
  return z.object({ step: z.number(), note: z.string(), ...(parcels && { parcels: z.array(parcel) }) });
}

/** `load` imports the contender. `play` does the workload once, and `check` checks all that was played since the last. */
export async function playerOf(workload, contender, load, takeTraffic) {
  const { task, reset, check } = stage(workload, contender, takeTraffic);
  const runOnce = await (await load())[workload.job]({ ...task, zod: zodOf(workload) });
  await reset();
  const outputs = [];
  const player = {
    async play() {
      outputs.push(...(await Promise.all(Array.from({ length: workload.atOnce ?? 1 }, () => runOnce()))));
    },
    check: () => check(outputs.splice(0)),
    async sample() {
      const started = performance.now();
      await player.play();
      return { ms: performance.now() - started, sentBytes: await player.check() };
    },
  };
  return player;
}
