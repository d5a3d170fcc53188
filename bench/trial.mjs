// One contender on one workload: the server, the tool, and the check of what came of a run. It runs in every host.
import { installFetch } from './server/fetch.mjs';
import { cue } from './server/script.mjs';
import { JSON_SCHEMA } from './task.mjs';

if (globalThis.process) Object.assign(process.env, { OPENAI_AGENTS_DISABLE_TRACING: '1', LANGSMITH_TRACING: 'false' });

/** pi has no plain mode, so its replies are always streams. */
const ALWAYS_STREAMS = ['pi'];

export function scriptOf({ replies, protocol, stream, eventsPerChunk }, contender) {
  return { replies, protocol, eventsPerChunk, stream: stream || ALWAYS_STREAMS.includes(contender) };
}

function expect(what, found, wanted) {
  if (found !== wanted) throw new Error(`${what}: ${`${found}`.slice(0, 300)}, not ${`${wanted}`.slice(0, 300)}`);
}

/** Call this before the contender is imported, in case it keeps the `fetch` that it finds. */
export function stage(workload, contender, takeTraffic = installFetch(scriptOf(workload, contender))) {
  const { expected, result, found, note = '', parcels, schema = JSON_SCHEMA } = workload;
  let executions = 0;
  const execute = (args) => {
    if (args.note === note && args.parcels?.length === parcels) executions++;
    return found ? { ...found, next: cue(args.step) } : result + cue(args.step);
  };
  const reset = () => {
    executions = 0;
    return takeTraffic();
  };
  /** Checks all the runs since the last check or reset, and gives the bytes that they sent. */
  const check = async (outputs) => {
    for (const output of outputs) expect('Output', output, expected.output);
    expect('Tool calls', executions, expected.executions * outputs.length);
    const { requests, bytes, largest } = await reset();
    expect('Requests', requests, expected.requests * outputs.length);
    expect('The whole history was sent', largest >= (expected.sentBytes ?? 0), true);
    return bytes;
  };
  return { task: { ...workload, execute, schema }, reset, check };
}
