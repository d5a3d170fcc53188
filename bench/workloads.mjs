// The work behind the rows. `job` names the export of a contender that does it: given the workload, that returns a
// function which runs it once and gives its output. The other members script the server and say what must be seen.
import { cue } from './server/script.mjs';

export const ANSWER = 'It shipped on Monday.';
export const say = (text) => ({ deltas: [text] });
export const call = (tool, args) => ({ tool, deltas: [JSON.stringify(args)] });

/** `turns - 1` calls of the tool, then the answer. */
export function toolTurns(turns, resultBytes = 20, line = 'Parcel "A-17" left the depot at 09:30.\n') {
  const calls = Array.from({ length: turns - 1 }, (_, index) => call('lookup', { step: index + 1, note: '' }));
  return {
    job: 'toolAgent',
    turns,
    result: line.repeat(Math.ceil(resultBytes / line.length)).slice(0, resultBytes),
    replies: [...calls, say(ANSWER)],
    expected: { output: ANSWER, requests: turns, executions: turns - 1, sentBytes: (turns - 1) * resultBytes },
  };
}

export function textDeltas(count, eventsPerChunk, word = ' word') {
  const deltas = Array.from({ length: count }, (_, index) => `${word}${index % 100}`);
  const expected = { output: deltas.join(''), requests: 1, executions: 0 };
  return { ...toolTurns(1), stream: true, eventsPerChunk, replies: [{ deltas }], expected };
}

export function argumentDeltas(bytes, charactersPerDelta) {
  const note = 'A long note. '.repeat(bytes / 10).slice(0, bytes);
  const deltas = JSON.stringify({ step: 1, note }).match(new RegExp(`.{1,${charactersPerDelta}}`, 'g'));
  return { ...toolTurns(2), stream: true, note, replies: [{ tool: 'lookup', deltas }, say(ANSWER)] };
}

export const handoff = () => ({
  job: 'handoff',
  instructions: `Answer about orders. ${cue(1)}`,
  replies: [call('transfer_to_Orders', {}), say(ANSWER)],
  expected: { output: `Orders: ${ANSWER}`, requests: 2, executions: 0 },
});

export const nestedAgent = () => ({
  job: 'nestedAgent',
  replies: [call('expert', { input: `Find it. ${cue(1)}` }), say(`Found. ${cue(2)}`), say(ANSWER)],
  expected: { output: ANSWER, requests: 3, executions: 0 },
});

export const approval = () => ({ ...toolTurns(2), job: 'approval' });

export function session(length) {
  const text = 'An earlier message of about the usual length, on the subject of an order that has not come yet.';
  const asked = { type: 'message', role: 'user', content: text };
  const answered = {
    type: 'message',
    role: 'assistant',
    status: 'completed',
    content: [{ type: 'output_text', text }],
  };
  return {
    job: 'session',
    items: Array.from({ length }, (_, index) => (index % 2 ? answered : asked)),
    replies: [say(ANSWER)],
    expected: { output: ANSWER, requests: 1, executions: 0, sentBytes: length * text.length },
  };
}

/** The output is the length of the restored history. */
export const resumption = (turns) => ({
  ...toolTurns(turns + 1),
  job: 'resumption',
  turns,
  expected: { output: 1 + 2 * turns, requests: 0, executions: 0 },
});

export const emptyGraph = (steps) => ({
  job: 'emptyGraph',
  steps,
  replies: [],
  expected: { output: steps, requests: 0, executions: 0 },
});

/** The same turns on a model that is an object, so that no request is made. */
export function offline(workload) {
  return { ...workload, expected: { ...workload.expected, requests: 0, sentBytes: 0 } };
}
