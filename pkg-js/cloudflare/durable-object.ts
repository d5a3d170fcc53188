import { UserError } from '../errors.js';
import { checkValues } from '../flows/graph-state.js';
import { checkValue, DURATION, either, integerFrom, isRecord, listOf, STRING } from '../options.js';
import type { RunReport } from '../report.js';
import { checkRunOptions, type NonStreamRunOptions } from '../run-options.js';
import { inspectRun } from '../stores/runs.js';
import { toText } from '../tool-output.js';
import type { AgentInputItem, AnyAgent, Loose } from '../types/index.js';
import { type Approval, applyDecision, approvalsOf, checkDecision, type Decision } from './approvals.js';
import { durableObjectStore, type ObjectStorage } from './stores.js';
import { type FlowStarter, starterOf } from './subject.js';

/** An object is a graph's first state. */
type Input = string | AgentInputItem[] | object;
type ObjectState = { id: { toString(): string }; storage: ObjectStorage & { setAlarm(time: number): Promise<void> } };

export type DurableRunOptions<TContext = undefined> = Omit<
  NonStreamRunOptions<TContext>,
  'store' | 'runId' | 'stream'
> & {
  /** How long after an eviction the run goes on, at the latest. Default 30 seconds. */
  resumeAfterMs?: number;
  /** The run fails after this many evictions in a row, since it may be what causes them. Default 20. */
  maxEvictions?: number;
};

type Outcome =
  | { status: 'finished'; finalOutput: unknown }
  | { status: 'interrupted'; approvals: Approval[] }
  | { status: 'failed'; error: { name: string; message: string } };

export type DurableRunStatus = (Outcome | { status: 'idle' | 'running' }) & { report?: RunReport };

export type DurableRun = {
  /** Starts the run in the background. Doing so again with the same input changes nothing. */
  start(input: Input): Promise<void>;
  /** Answers an approval. Gives false if none with that id is waiting, as when a decision arrives twice. */
  decide(decision: Decision): Promise<boolean>;
  /** Takes a failed run up again, where it stopped. Gives false if it has not failed. */
  retry(): Promise<boolean>;
  status(): Promise<DurableRunStatus>;
  /** Call this from the object's `alarm` method. */
  alarm(): Promise<void>;
};

/** What the object was asked and what came of it. An outcome answers the first `requests` requests. */
type Note =
  | { type: 'request'; input?: Input; decision?: Decision }
  | { type: 'wake' }
  | { type: 'outcome'; requests: number; outcome: Outcome };

const NOTES = 'durable-object';

/**
 * Makes a SQLite-backed Durable Object the home of one run, of an agent or a flow. The run works in the object's alarm,
 * so it needs no open request, and goes on by itself after an eviction or a deployment.
 *
 * @example
 * export class Support extends DurableObject {
 *   #run = durableRun(this.ctx, agent);
 *   start(input) { return this.#run.start(input); }
 *   status() { return this.#run.status(); }
 *   alarm() { return this.#run.alarm(); }
 * }
 */
export function durableRun<TContext = undefined>(
  { id, storage }: ObjectState,
  agent: AnyAgent | FlowStarter,
  { resumeAfterMs = 30_000, maxEvictions = 20, ...options }: DurableRunOptions<TContext> = {},
): DurableRun {
  checkValue('durableRun', 'resumeAfterMs', resumeAfterMs, DURATION);
  checkValue('durableRun', 'maxEvictions', maxEvictions, integerFrom(1));
  for (const key of ['store', 'runId', 'stream']) {
    if ((options as Loose)[key]) throw new UserError(`durableRun: the object sets \`${key}\` itself. Remove it.`);
  }
  checkRunOptions(options as Loose);
  const begin = starterOf('durableRun', agent);
  const runId = id.toString();
  // A new one each time, because `storage.deleteAll()` drops the table.
  const store = () => durableObjectStore(storage);

  /** Adds the note that `write` gives for the notes so far, if it gives one. */
  async function note(write: (notes: Note[]) => Note | undefined): Promise<boolean> {
    for (;;) {
      const notes = await readNotes();
      const next = write(notes);
      if (!next) return false;
      // The alarm comes first, so that no request is ever left without one.
      if (next.type === 'request') await storage.setAlarm(Date.now());
      if (await store().append(NOTES, notes.length, JSON.stringify(next))) return true;
    }
  }

  async function readNotes(): Promise<Note[]> {
    return (await store().read(NOTES)).map((entry) => JSON.parse(entry));
  }

  async function advance([{ input }, ...later]: ReturnType<typeof requestsIn>): Promise<Outcome> {
    const durable = { ...options, store: store(), runId };
    try {
      let result = await begin(input, durable);
      const applied = later.filter(({ decision }) => decision && applyDecision(result.state, decision));
      if (applied.length > 0) result = await begin(result.state, durable);
      const approvals = approvalsOf(result.state);
      if (result.report.reason === 'interrupted') return { status: 'interrupted', approvals };
      // It is kept as JSON, and may hold a BigInt.
      return { status: 'finished', finalOutput: JSON.parse(toText([result.finalOutput]))[0] ?? result.finalOutput };
    } catch (error) {
      const { name = 'Error', message = String(error) } = Object(error);
      return { status: 'failed', error: { name, message } };
    }
  }

  return {
    async start(input) {
      if (typeof agent === 'function' && isRecord(input)) checkValues("start: the graph's state", input);
      else checkValue('start', 'input', input, either(STRING, listOf('history items', Boolean)));
      await note((notes) => {
        const [first] = requestsIn(notes);
        if (!first) return { type: 'request', input };
        if (JSON.stringify(first.input) === JSON.stringify(input)) return undefined;
        throw new UserError('This object was started with a different input. Use a new object for new input.');
      });
    },

    async decide(decision) {
      checkDecision(decision);
      return note((notes) => {
        const outcome = latestOutcome(notes)?.outcome;
        const isAsked = outcome?.status === 'interrupted' && outcome.approvals.some((it) => it.id === decision.id);
        const isAnswered = requestsIn(notes).some((request) => request.decision?.id === decision.id);
        return isAsked && !isAnswered ? { type: 'request', decision } : undefined;
      });
    },

    retry: () => note((notes) => (statusOf(notes).status === 'failed' ? { type: 'request' } : undefined)),

    async status() {
      const status = statusOf(await readNotes());
      return { ...status, report: (await inspectRun(store(), runId))?.report };
    },

    async alarm() {
      for (let notes = await readNotes(); statusOf(notes).status === 'running'; notes = await readNotes()) {
        const requests = requestsIn(notes);
        const sinceOutcome = notes.slice(notes.findLastIndex(({ type }) => type === 'outcome') + 1);
        const evictions = sinceOutcome.filter(({ type }) => type === 'wake').length;
        // The platform retries a lost alarm only six times. This one also brings the object back if it is evicted.
        await storage.setAlarm(Date.now() + resumeAfterMs);
        await note(() => ({ type: 'wake' }));
        const outcome = evictions < maxEvictions ? await advance(requests) : evictedTooOften(evictions);
        await note(() => ({ type: 'outcome', requests: requests.length, outcome }));
      }
    },
  };
}

function requestsIn(notes: Note[]) {
  return notes.filter((note) => note.type === 'request');
}

function latestOutcome(notes: Note[]) {
  return notes.findLast((note) => note.type === 'outcome');
}

function statusOf(notes: Note[]): DurableRunStatus {
  if (notes.length === 0) return { status: 'idle' };
  const latest = latestOutcome(notes);
  return latest?.requests === requestsIn(notes).length ? latest.outcome : { status: 'running' };
}

function evictedTooOften(count: number): Outcome {
  const message = `The object was evicted ${count} times in a row. Look for a tool that exceeds its memory or CPU limit, then call retry().`;
  return { status: 'failed', error: { name: 'SystemError', message } };
}
