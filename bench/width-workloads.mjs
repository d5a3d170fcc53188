// More workloads, which only the tables of width use. Their form is that of workloads.mjs.
import { JSON_SCHEMA } from './task.mjs';
import { ANSWER, call, nestedAgent, say, session, textDeltas, toolTurns } from './workloads.mjs';

export const CJK = '荷物「A-17」は九時半に倉庫を出ました。包裹已经发出。택배가 출발했습니다📦\n';

/** The same workload with other members, and other things expected. */
export const varied = (workload, members, expected) => ({
  ...workload,
  ...members,
  expected: { ...workload.expected, ...expected },
});

const objectOf = (properties) => ({ ...JSON_SCHEMA, properties, required: Object.keys(properties) });
const PARCEL = objectOf({
  id: { type: 'string' },
  grams: { type: 'number' },
  state: { type: 'string', enum: ['packed', 'sent'] },
});
const schema = objectOf({ ...JSON_SCHEMA.properties, parcels: { type: 'array', items: PARCEL } });
const manifest = (length) => ({
  step: 1,
  note: '',
  parcels: Array.from({ length }, (_, at) => ({ id: `A-${at}`, grams: 250 + at, state: at % 2 ? 'sent' : 'packed' })),
});

export const largeArguments = (parcels) =>
  varied(toolTurns(2), { parcels, schema, replies: [call('lookup', manifest(parcels)), say(ANSWER)] });

export const objectResult = (parcels) =>
  varied(toolTurns(2), { found: manifest(parcels) }, { sentBytes: parcels * 40 });

export function structuredAnswer(parcels) {
  const output = JSON.stringify(manifest(parcels));
  return varied(toolTurns(1), { job: 'structured', parcels, replies: [say(output)] }, { output });
}

export const manyTools = (count) => varied(toolTurns(3), { spareTools: count - 1 }, { sentBytes: count * 200 });

export function parallelCalls(times) {
  const { replies, ...rest } = toolTurns(2);
  return varied(rest, { replies: [{ ...replies[0], times }, replies[1]] }, { executions: times });
}

export function parallelAgents(times) {
  const [first, ...others] = nestedAgent().replies;
  return varied(nestedAgent(), { turns: times, replies: [{ ...first, times }, ...others] }, { requests: times + 2 });
}

export const relay = (turns) => ({
  job: 'relay',
  turns,
  replies: Array.from({ length: turns }, (_, at) =>
    at < turns - 1 ? call(`transfer_to_Desk${at + 1}`, {}) : say(ANSWER),
  ),
  expected: { output: `Desk${turns - 1} after ${turns - 1}`, requests: turns, executions: 0 },
});

export function image(bytes) {
  const image = `data:image/png;base64,${'iVBORw0KGgo/AAA+'.repeat(bytes / 16)}`;
  return varied(toolTurns(3), { image }, { sentBytes: bytes });
}

export function longPrompt(characters, line) {
  const prompt = line.repeat(Math.ceil(characters / line.length));
  return varied(toolTurns(3), { prompt }, { sentBytes: characters });
}

export const streamedTurns = (turns, members) =>
  varied(toolTurns(turns, 200), { job: 'events', stream: true, ...members });

export const results = (turns) =>
  varied(toolTurns(turns, 200), { job: 'results' }, { output: `${2 * turns},${2 * turns - 1},${turns},true` });

export const conversation = (messages) =>
  varied(toolTurns(1), { job: 'conversation', messages }, { output: 2 * messages, requests: messages });

/** The timeline has the run, each model call and each tool call. */
export const inspection = (turns) =>
  varied(
    toolTurns(turns, 200),
    { job: 'inspection', isSql: true },
    { output: `${2 * turns},${2 * turns},${ANSWER}`, requests: 0, executions: 0, sentBytes: 0 },
  );

export const notes = (steps, width) =>
  varied(toolTurns(1, 100), { job: 'notes', steps, width }, { output: steps * width, requests: 0 });

/** A flow whose output is its number of `steps`. */
export const agentFlow = (job, steps, requests) =>
  varied(toolTurns(1), { job, steps, answer: ANSWER }, { output: steps, requests });

export function chat(messages, deltas) {
  const { items, expected } = session(messages);
  return varied(textDeltas(deltas, 1), { job: 'chat', items }, { sentBytes: expected.sentBytes });
}
