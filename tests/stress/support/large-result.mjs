// One run whose tool returns 20 MB. As a worker, the path names the form of the result.
import { Agent, openaiChat, RunState, run, tool } from 'flyball';
import { chat } from '../../differential/harness/replies.mjs';

const LENGTH = 20_000_000;
// Decoded, as a fetched file would be: `repeat` gives a rope that takes no room until it is read.
const textOf = (piece, bytes) => new TextDecoder().decode(new TextEncoder().encode(piece.repeat(bytes / piece.length)));
const log = () => textOf('Parcel "A-17" left.\n', LENGTH);

const RESULTS = {
  text: log,
  json: () => ({ log: log() }),
  part: () => ({ type: 'text', text: log() }),
  image: () => ({ type: 'image', image: { data: new Uint8Array(LENGTH).fill(1), mediaType: 'image/png' } }),
  buffer: () => ({ name: 'log.zip', data: Buffer.alloc(LENGTH, 1) }),
  error() {
    throw new Error(log());
  },
};

/** What the model is told of the forms that are not cut as text. */
const NOTES = { image: /left out/, buffer: /… \(20000000 bytes/ };

/** Gives what the model read of the result, and what a restored state says of the call. */
export async function readLarge(form) {
  let told;
  const fetch = async (_url, { body }) => {
    told = JSON.parse(body).messages.find(({ role }) => role === 'tool')?.content;
    const piece = told ? { kind: 'say', text: 'Read' } : { kind: 'call', callId: 'call_1', name: 'read', text: '{}' };
    return Response.json(chat([piece], 'reply', 'scripted').body);
  };
  const model = openaiChat('scripted', { baseURL: 'http://127.0.0.1/v1', apiKey: 'unused', fetch });
  const parameters = { type: 'object', properties: {}, required: [], additionalProperties: false };
  const errorFunction = (_context, { message }) => message;
  const read = tool({ name: 'read', description: 'Reads the log.', parameters, execute: RESULTS[form], errorFunction });
  const agent = new Agent({ name: 'Clerk', model, tools: [read] });
  const { finalOutput, state } = await run(agent, 'Read the log.');
  const { status } = (await RunState.fromString(agent, state.toString())).report.effects[0];
  return {
    finalOutput,
    status,
    isCut: (NOTES[form] ?? /truncated/).test(told.slice(-200)) && told.length < 1_000_200,
  };
}

export default {
  fetch: async ({ url }) => Response.json(await readLarge(new URL(url).pathname.slice(1))),
};
