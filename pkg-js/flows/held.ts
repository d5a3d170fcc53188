// A pause or a limit is the flow's, and no failure: a node must not act on it while its other agents finish.
import type { Ended, LiveRun } from '../driver/live-run.js';
import { ANSWERED, type Question } from '../driver/question.js';

const stopping = /* @__PURE__ */ new WeakSet<Question>();

/** How a run ends, with an error that is the flow's held back until the node's signal fires. */
export async function endOf(live: LiveRun, node?: Question): Promise<Ended> {
  try {
    return await live.ended;
  } catch (error) {
    if (!live.failed?.passedUp || !node?.run.flow || node.run.tree.questions[node.id] !== node) throw error;
    stopping.add(node);
    await new Promise((resolve) => node.signal.addEventListener('abort', resolve));
    throw error;
  }
}

/** Answers with what `work` gives, unless that would close a question whose signal has yet to fire. */
export function answerWith(node: Question, work: unknown): unknown {
  if (!(work instanceof Promise)) return work;
  work.then(
    (value) => stopping.has(node) || node.answer(value),
    (error) => stopping.has(node) || node.fail(error),
  );
  return ANSWERED;
}
