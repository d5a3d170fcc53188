import { ANSWERED, type Question } from '../question.js';
import { forgetCalls } from './results.js';

/** Starts `work`, which answers the question itself, inside the observers' wrappers. With no `call` it is the model's. */
export function observed(
  question: Question,
  work: (question: Question) => Promise<void>,
  call?: number,
): typeof ANSWERED {
  const { run } = question;
  const { watch } = run.tree;
  if (call === undefined) forgetCalls(run);
  if (!watch) work(question);
  else {
    const own = call === undefined ? run.modelStep : watch.steps.get(`tool-${call}`);
    watch.around(own, () => work(question)).catch((error) => question.fail(error));
  }
  return ANSWERED;
}
