// A worker in workerd. A worker's clock need not move within a request, so requests are timed from here.
import workerd from 'workerd';
import { startWorkerd } from '../../tests/stress/support/workerd.mjs';
import { sourceOf } from './bundle.mjs';

/** A request plays the workload often enough to last this long, so that its own cost hardly counts. */
const BATCH_MS = 50;

const WORKER = `let player;
  export default {
    async fetch({ url }) {
      player ??= await start();
      const order = url.split('/').at(-1);
      if (order === 'check') return Response.json(await player.check());
      for (let left = Number(order); left > 0; left--) await player.play();
      return Response.json(null);
    },
  };`;

export async function open(workload, contender) {
  const { get, stop } = await startWorkerd(workerd.default, sourceOf(workload, contender, WORKER));
  process.once('exit', stop);
  const time = async (plays) => {
    const started = performance.now();
    await get(`/${plays}`);
    return performance.now() - started;
  };
  await time(0);
  let plays = 1;
  const sample = async () => {
    const ms = (await time(plays)) / plays;
    const sentBytes = (await get('/check')) / plays;
    plays = Math.ceil(BATCH_MS / ms);
    return { ms, sentBytes };
  };
  return { sample, stop };
}
