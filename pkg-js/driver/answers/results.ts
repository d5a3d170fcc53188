// Handing a tool's result to the loop, without holding more of a huge one than is needed.
import { RemoteFailure, toToolOutput } from '../../tool-output.js';
import type { Loose } from '../../types/index.js';
import type { LiveRun } from '../live-run.js';
import { isCurrent, type Offer } from '../offer.js';
import type { Question } from '../question.js';

/** Of the images and files in one result, unless its tool allows more. Each is copied several times on its way. */
const MAX_MEDIA_BYTES = 10_000_000;
/** How much a run keeps, for its items, of the results that the model did not get whole. */
const KEPT_LENGTH = 32_000_000;

export function deliver(question: Question, value: unknown): void {
  if (question.isCancelled) return;
  const { run } = question;
  const { call, room } = question.data;
  const failure = value instanceof RemoteFailure ? value : undefined;
  if (failure?.status !== 'unknown') run.state.outputs.set(call, failure ? failure.text : value);
  const output = failure ?? (typeof value === 'string' ? value : toToolOutput(value, mediaRoom(question)));
  if (typeof output !== 'string') {
    question.answer(Array.isArray(output) ? withinRoom(output, question) : output);
    return;
  }
  if (output.length > room) noteCut(question, output.length);
  // The last tool's result is what usually leads to the next turn.
  const isUnchanged = run.tree.openQuestions === 1 && isCurrent(run.offer as Offer, run);
  question.answerText(output, room, isUnchanged ? run.handle : undefined);
}

/** Images and files cannot be cut, so one that does not fit is left out. */
function mediaRoom(question: Question): (bytes: number) => string | undefined {
  const most = Math.max(question.data.room, MAX_MEDIA_BYTES);
  let left = most;
  return (bytes) => {
    if (bytes <= left) {
      left -= bytes;
      return;
    }
    noteCut(question, bytes);
    return `[An image or file was left out, as a result can have only ${most} bytes of them.]`;
  };
}

/** The loop cuts the text, and need not be sent more of it than it could keep. */
function withinRoom(parts: Loose[], question: Question): object[] {
  const { room } = question.data;
  const length = parts.reduce((sum, { text = '' }) => sum + text.length, 0);
  if (length > room) noteCut(question, length);
  let left = room + 1;
  return parts.flatMap((part) => {
    if (part.text === undefined) return part;
    if (!left) return [];
    const text = part.text.slice(0, left);
    left -= text.length;
    return { ...part, text, length };
  });
}

function noteCut({ run, data }: Question, length: number): void {
  run.cutLength += length;
  if (run.cutLength > KEPT_LENGTH) run.bulkyCalls = [...(run.bulkyCalls ?? []), data.call];
}

/** At a request to the model, which follows the last callback of the calls before it. */
export function forgetCalls(run: LiveRun): void {
  if (run.calls.size) run.calls.clear();
  if (run.bulkyCalls) for (const call of run.bulkyCalls.splice(0)) run.state.outputs.delete(call);
}
