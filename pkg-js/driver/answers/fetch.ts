// Reaching a model over HTTP: bytes out to `fetch`, and bytes back in.
import type { Loose } from '../../types/index.js';
import { describeThrown } from '../failure.js';
import type { LiveRun } from '../live-run.js';
import type { ANSWERED, Question } from '../question.js';
import type { Opening } from '../tree.js';
import { observed, pacer } from './model-call.js';

/** A larger chunk goes in slices, so that an oversized reply is refused before wasm holds a copy of it. */
const SLICE_BYTES = 1 << 20;
const OPENING_BRACE = 123;

const ignore = (): void => {};

/** Most requests go where the last one went. */
let last: { text?: string; url: string; headers: object } = { url: '', headers: {} };

/** Answers with the response's head, then each chunk, then null. */
export function fetchModel(run: LiveRun, target: string, question: Question): typeof ANSWERED {
  if (target !== last.text) last = { ...JSON.parse(target), text: target };
  const { url, headers } = last;
  const { tree, sink } = run;
  return observed(run, question, async () => {
    try {
      const behind = sink?.room();
      if (behind) await behind;
      // Called as a plain function: browsers refuse a `fetch` whose `this` is some other object.
      const own: typeof fetch | undefined = run.offer?.model.fetch;
      // Wrappers expect a string. The platform is much faster with the bytes.
      const body = (own ? new TextDecoder().decode(question.body) : question.body) as BodyInit;
      question.body = undefined;
      const { signal } = question;
      const response = await (own ?? fetch)(url, {
        method: 'POST',
        headers: { ...headers },
        body,
        signal,
        redirect: 'manual',
      });
      const reader = response.body?.getReader();
      const release = (): unknown => reader?.cancel().catch(ignore);
      if (question.cancelled) return void release();
      question.onCancel = release;

      const opening: Opening = { id: question.id, at: 0, status: response.status, headers: '', chunk: undefined };
      for (const header of response.headers as Loose) opening.headers += `${header[0]}\n${header[1]}\n`;
      tree.hold(opening);
      const pace = pacer(run);
      while (reader && !question.cancelled) {
        const { done, value } = await reader.read();
        if (done) break;
        // Nothing comes of a JSON body before its end, so its start can wait for that.
        if (value[0] === OPENING_BRACE && value.length < SLICE_BYTES && tree.holdChunk(opening, value)) continue;
        for (let at = 0; at < value.length && !question.cancelled; at += SLICE_BYTES) {
          tree.sendBytes(question.id, value.length > SLICE_BYTES ? value.subarray(at, at + SLICE_BYTES) : value);
        }
        const wait = pace(value.length);
        if (wait) await wait;
      }
      if (!question.cancelled) question.onCancel = undefined;
      question.endResponse(opening);
    } catch (error) {
      // Node says only "fetch failed", and keeps the reason as the cause.
      const cause = (error as Loose)?.cause;
      question.fail(
        describeThrown(error) + (cause ? ` (${describeThrown(cause.message || cause.code || cause)})` : ''),
      );
    }
  });
}
