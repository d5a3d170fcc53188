import type { RunStep } from '../../report.js';
import { ANSWERED, type Question } from '../question.js';

/** Starts `work`, which answers the question itself, inside the observers' wrappers. With no `step` it is a model call. */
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
