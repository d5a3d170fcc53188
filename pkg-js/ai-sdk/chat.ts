// The server side of `useChat`: from its request to its response.
import { UserError } from '../errors.js';
import { checkValue, FUNCTION, integerFrom, NAME, OBJECT, type Rule } from '../options.js';
import { DEFAULT_MAX_BODY_BYTES, Refusal, readJsonBody } from '../proxy/incoming.js';
import { run } from '../run.js';
import type { StreamRunOptions } from '../run-options.js';
import type { Store } from '../stores/store.js';
import type { AnyAgent, Loose } from '../types/index.js';
import { answersIn, PausedRuns } from './approvals.js';
import type { OpenCall, UIMessageResponseOptions } from './ui-chunks.js';
import { readMessages, toItems, type UIMessage } from './ui-messages.js';
import { respond } from './ui-stream.js';

export type ChatOptions<TContext = undefined> = Omit<
  StreamRunOptions<TContext>,
  'stream' | 'store' | 'runId' | 'details'
> &
  UIMessageResponseOptions & {
    /** Keeps a run while it waits for an approval. An agent whose tools need none does without. */
    store?: Store;
    /** Who is signed in. An approval can be answered only under the `owner` that it was asked under. */
    owner?: string;
    /** Default 4 MiB. */
    maxBodyBytes?: number;
  };

const WHERE = 'chatResponse';
const STORE: Rule = [(it: Loose) => it?.read && it.append && it.delete, 'a store from flyball/stores'];

/**
 * Answers one request of `useChat`: a new message, or the user's word on an approval. The other options are `run`'s.
 *
 * @example
 * export const POST = (request: Request) => chatResponse(agent, request, { store, maxTurns: 8 });
 */
export async function chatResponse<TContext = undefined>(
  agent: AnyAgent,
  request: Request,
  options: ChatOptions<TContext> = {},
): Promise<Response> {
  checkValue(WHERE, 'request', request, [(it: Loose) => it?.headers?.get, 'a Request whose body has not been read']);
  checkValue(WHERE, 'options', options, OBJECT);
  const { store, owner, maxBodyBytes = DEFAULT_MAX_BODY_BYTES, onError, ...rest } = options;
  if (store !== undefined) checkValue(WHERE, 'store', store, STORE);
  if ('owner' in options) checkValue(WHERE, 'owner', owner, NAME);
  if (onError !== undefined) checkValue(WHERE, 'onError', onError, FUNCTION);
  checkValue(WHERE, 'maxBodyBytes', maxBodyBytes, integerFrom(1));
  if (request.bodyUsed) throw new UserError(`${WHERE}: the request's body has been read. Read a \`request.clone()\`.`);
  const paused = store && new PausedRuns(store, owner);
  const signal = rest.signal ? AbortSignal.any([rest.signal, request.signal]) : request.signal;

  let input: Loose;
  let unfinished: OpenCall[] = [];
  try {
    const body = await readJsonBody(request, maxBodyBytes);
    const messages = readMessages(body);
    const last = messages.at(-1) as UIMessage;
    // An approval may be answered in a message that is no longer the last.
    const continued = messages.find(({ id, role }) => role === 'assistant' && id && id === body.messageId) ?? last;
    const answers = continued.role === 'assistant' ? answersIn(continued) : [];
    if (paused && answers.length) {
      ({ state: input, unfinished } = await paused.take(agent, answers, rest.context));
      rest.context = undefined;
    } else {
      // A session holds the history itself, so the client's copy of it is not used.
      input = toItems(rest.session ? [last] : messages);
      if (last.role !== 'user' || !input.length)
        throw new Refusal(400, "The last message must be the user's, and not empty.");
    }
  } catch (error) {
    // `useChat` shows the body of a failed response as the error's message.
    if (error instanceof Refusal) return new Response(error.message, { status: error.status });
    throw error;
  }
  const result = await run(agent, input, { ...rest, signal, stream: true } as StreamRunOptions<Loose>);
  return respond(result, { onError }, paused && { unfinished, save: ({ state }, open) => paused.save(state, open) });
}
