import type { LiveRun } from '../live-run.js';

/** How many pieces of a reply may come in one turn of the event loop. A large piece counts as several. */
const UNBROKEN_PIECES = 16_384;
const PIECE_BYTES = 256;

/**
 * Gives what to wait for after each piece of a reply: a reader that has fallen behind, or now and then a timer, since a
 * reply that is all there already would keep timers and aborts from firing.
 */
export function pacer({ sink }: LiveRun): (bytes: number) => Promise<unknown> | undefined {
  let pieces = 0;
  return (bytes) => {
    pieces += 1 + bytes / PIECE_BYTES;
    if (pieces < UNBROKEN_PIECES) return sink?.room();
    pieces = 0;
    return new Promise((resolve) => setTimeout(resolve)).then(() => sink?.room());
  };
}
