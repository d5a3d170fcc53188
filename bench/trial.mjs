// One contender on one workload: the server, the tool, and the check of what came of a run.
import assert from 'node:assert/strict';
import { cue, installFetch } from './server/fetch.mjs';
import { JSON_SCHEMA } from './task.mjs';

process.env.OPENAI_AGENTS_DISABLE_TRACING = '1';
process.env.LANGSMITH_TRACING = 'false';

/** pi has no plain mode, so its replies are always streams. */
const ALWAYS_STREAMS = ['pi'];

/** Call this before the contender is imported, in case it keeps the `fetch` that it finds. */
export function stage(workload, contender) {
  const { expected, atOnce = 1, result, note = '' } = workload;
  const traffic = installFetch({ ...workload, stream: workload.stream || ALWAYS_STREAMS.includes(contender) });
  let executions = 0;
  const execute = (args) => {
    if (args.note === note) executions++;
    return result + cue(args.step);
  };
  const reset = () => {
    executions = traffic.requests = traffic.largest = 0;
  };
  const check = (outputs) => {
    assert.deepEqual(outputs, Array(atOnce).fill(expected.output));
    assert.deepEqual([traffic.requests, executions], [expected.requests * atOnce, expected.executions * atOnce]);
    assert.ok(traffic.largest >= (expected.sentBytes ?? 0), 'Part of the history was not sent.');
  };
  return { task: { ...workload, execute, schema: JSON_SCHEMA }, reset, check };
}
