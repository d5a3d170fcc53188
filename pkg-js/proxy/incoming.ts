// Reading a request from a browser, and turning one down.
import { isRecord } from '../options.js';
import type { Loose } from '../types/index.js';

export const DEFAULT_MAX_BODY_BYTES = 4 * 2 ** 20;

/** A fault of the request. Its message is meant for the client. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The request's JSON object. No more than `maxBytes` of it is ever held. */
export async function readJsonBody(request: Request, maxBytes: number): Promise<Record<string, Loose>> {
  if (request.method !== 'POST') throw new Refusal(405, 'Only POST is served here.');
  // Another site's page can send any other type, with the user's cookies, and no CORS check.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')) {
    throw new Refusal(415, 'The content type must be application/json.');
  }
  const tooLarge = (): Refusal => new Refusal(413, `The request is larger than ${maxBytes} bytes (maxBodyBytes).`);
  if (Number(request.headers.get('content-length')) > maxBytes) throw tooLarge();
  let size = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > maxBytes) controller.error(tooLarge());
      else controller.enqueue(chunk);
    },
  });
  const body = await new Response(request.body?.pipeThrough(counter)).json().catch(() => undefined);
  if (size > maxBytes) throw tooLarge();
  if (!isRecord(body)) throw new Refusal(400, 'The body must be a JSON object.');
  return body;
}
