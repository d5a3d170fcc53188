import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `look` gives a value that `accepts` takes. */
export async function until(look, accepts = Boolean) {
  for (const deadline = Date.now() + 40_000; ; await sleep(40)) {
    const value = await look();
    if (accepts(value)) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting. Last seen: ${JSON.stringify(value)}`);
  }
}
