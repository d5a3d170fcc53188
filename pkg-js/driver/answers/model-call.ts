// What a model call needs, whether it goes over HTTP or to an object of the caller's.
import type { RunStep } from '../../report.js';
import type { LiveRun } from '../live-run.js';
import { ANSWERED, type Question } from '../question.js';

/** How many pieces of a reply may come in one turn of the event loop. A large piece counts as several. */
const UNBROKEN_PIECES = 16_384;
const PIECE_BYTES = 256;

/** Starts `work`, which answers the question itself, inside the observers' wrappers. */
export function observed(
  question: Question,
  work: (question: Question) => Promise<void>,
  step?: string,
): typeof ANSWERED {
  const { run } = question;
  const steps = run.tree.watch?.steps;
  if (!steps) work(question);
  else {
    const isOwnModelCall = (it: RunStep): boolean => it.kind === 'model' && it.parentId === `run-${run.state.index}`;
    const own = step ? steps.get(step) : [...steps.values()].find(isOwnModelCall);
    run.around(own, () => work(question)).catch((error) => question.fail(error));
  }
  return ANSWERED;
}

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
