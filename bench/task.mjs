// What every contender is given, and how its streamed text is read.

/** Nothing listens here: the global `fetch` answers first. A trial over HTTP sets its own `baseURL`. */
export const SERVER = { baseURL: 'http://127.0.0.1:9/v1', apiKey: 'unused' };
export const INSTRUCTIONS = 'Look things up, then answer.';
export const PROMPT = 'Where is my order?';
export const TOOL = { name: 'lookup', description: 'Looks up one step of an order.' };

export const JSON_SCHEMA = {
  type: 'object',
  properties: { step: { type: 'number' }, note: { type: 'string' } },
  required: ['step', 'note'],
  additionalProperties: false,
};

/** The task's tool, after as many others as it asks for. `define` makes one, given its name and description. */
export function toolsOf({ spareTools = 0 }, define) {
  const spare = (_, at) => ({ name: `spare_${at}`, description: `Looks up part ${at} of an invoice.` });
  return [...Array.from({ length: spareTools }, spare), TOOL].map(define);
}

export async function joined(stream, textOf = (piece) => piece) {
  let text = '';
  for await (const piece of stream) text += textOf(piece);
  return text;
}
