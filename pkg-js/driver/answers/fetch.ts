// Reaching a model over HTTP: bytes out to `fetch`, and bytes back in.
import type { Loose } from '../../types/index.js';
import { describeThrown } from '../failure.js';
import { Intake } from '../intake.js';
import type { LiveRun } from '../live-run.js';
import type { ANSWERED, Question } from '../question.js';
import { observed } from './observed.js';
import { pacer } from './pacer.js';

/** A larger chunk goes in slices, so that an oversized reply is refused before wasm holds a copy of it. */
const SLICE_BYTES = 1 << 20;

/** Answers with the response's head, then each chunk, then its end. */
export function fetchModel(_run: LiveRun, _data: unknown, question: Question): typeof ANSWERED {
  return observed(question, exchange);
}

function request(question: Question): Promise<Response> {
  const { url, headers } = question.data.target();
  const { body } = question.data;
  question.data = undefined;
  // Called as a plain function: browsers refuse a `fetch` whose `this` is some other object.
  const own: typeof fetch | undefined = question.run.offer?.model.fetch;
  return (own ?? fetch)(url, {
    method: 'POST',
    headers: { ...headers },
    // Wrappers expect a string. The platform is much faster with the bytes.
    body: own ? new TextDecoder().decode(body) : body,
    signal: question.signal,
    redirect: 'manual',
  });
}

async function exchange(question: Question): Promise<void> {
  const { run, id } = question;
  try {
    const behind = run.sink?.room();
    if (behind) await behind;
    const response = await request(question);
    const reader = response.body?.getReader();
    question.reader = reader;
    if (question.isCancelled) return question.release();

    const intake = new Intake(run.tree, id, response.status, response.headers as Loose);
    const pace = pacer(run);
    while (reader && !question.isCancelled) {
      const { done, value } = await reader.read();
      if (done) break;
      for (let at = 0; at < value.length && !question.isCancelled; at += SLICE_BYTES) {
        intake.add(value.length > SLICE_BYTES ? value.subarray(at, at + SLICE_BYTES) : value);
      }
      const wait = pace(value.length);
      if (wait) await wait;
    }
    question.endResponse(intake);
  } catch (error) {
    // Node says only "fetch failed", and keeps the reason as the cause.
    const cause = (error as Loose)?.cause;
    question.fail(describeThrown(error) + (cause ? ` (${describeThrown(cause.message || cause.code || cause)})` : ''));
  }
}
