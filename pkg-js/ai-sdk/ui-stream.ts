// A streamed run as an HTTP response for `useChat`.
import { checkOptions, checkValue, FUNCTION } from '../options.js';
import type { Loose } from '../types/index.js';
import { type Approvals, ChunkWriter, type Result, type UIMessageResponseOptions } from './ui-chunks.js';

/** Cloudflare's runtime notices that a client has gone only when it writes, and gateways close a silent response. */
const HEARTBEAT_MS = 2000;
const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-vercel-ai-ui-message-stream': 'v1',
  'x-accel-buffering': 'no',
};

/**
 * A streamed run as a response for `useChat`. A client that disconnects cancels the run. `chatResponse` also reads
 * the request, and carries approvals.
 */
export function toUIMessageResponse(result: Result, options: UIMessageResponseOptions = {}): Response {
  checkValue('toUIMessageResponse', 'result', result, [(it) => (it as Loose)?.toStream, 'a run with `stream: true`']);
  checkOptions('toUIMessageResponse', options, { onError: FUNCTION });
  return respond(result, options);
}

export function respond(result: Result, options: UIMessageResponseOptions, approvals?: Approvals): Response {
  const events = result[Symbol.asyncIterator]();
  const writer = new ChunkWriter(result, approvals);
  const encoder = new TextEncoder();
  let isGone = false;
  writer.send({ type: 'start' });

  /** Writes until there is something to send. Gives false at the end. */
  const advance = async (): Promise<boolean> => {
    try {
      while (!writer.text) {
        const { done, value } = await events.next();
        if (done) {
          await writer.finish();
          return false;
        }
        writer.hear(value);
      }
      return true;
    } catch (error) {
      await events.return?.();
      writer.fail(error, options);
      return false;
    }
  };
  const body = new ReadableStream({
    start(controller) {
      const beat = (): void => {
        if (!isGone && controller.desiredSize) controller.enqueue(encoder.encode(':\n\n'));
      };
      const timer = setInterval(beat, HEARTBEAT_MS);
      const stop = (): void => clearInterval(timer);
      result.completed.then(stop, stop);
    },
    async pull(controller) {
      const goesOn = await advance();
      if (isGone) return;
      controller.enqueue(encoder.encode(goesOn ? writer.text : `${writer.text}data: [DONE]\n\n`));
      writer.text = '';
      if (!goesOn) controller.close();
    },
    async cancel() {
      isGone = true;
      await events.return?.();
    },
  });
  return new Response(body, { headers: HEADERS });
}
