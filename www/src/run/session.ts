import { signal } from '@preact/signals';
import type { AgentsError, RunReport } from 'flyball';
import { messageOf } from '../format';
import type { Brakes } from '../settings/brakes';
import { fetchWasm } from '../wasm';
import { type Continuation, continuationOf } from './continuation';
import type { Job, Options, State } from './job';
import { Recording } from './recording';
import { snapshotOfInspection } from './saved';
import { BLANK, type Snapshot } from './snapshot';

/** However fast events come, the page is drawn this often. */
const REDRAW_MS = 50;

const HANDLERS: Options['errorHandlers'] = { default: ({ report }) => `I could not finish. ${report.diagnosis}` };

type Attempt = { job: Job; brakes: Brakes; recording: Recording; abort?: AbortController; state?: State };
type Ending = Pick<Snapshot, 'finalOutput' | 'thrown'> & { state?: State; report?: RunReport };

/** Starts, stops and continues one run at a time, and publishes it as snapshots. */
export class Session {
  readonly snapshot = signal<Snapshot | undefined>(undefined);
  private attempt?: Attempt;

  get state(): State | undefined {
    return this.attempt?.state;
  }

  get continuation(): Continuation | undefined {
    const report = this.snapshot.value?.report;
    return report && this.attempt?.state && continuationOf(report, this.attempt.brakes);
  }

  /** `prepare` may throw, as a model's constructor does for a wrong URL. */
  start(prepare: () => Job, brakes: Brakes): void {
    this.clear();
    try {
      const job = prepare();
      this.attempt = { job, brakes, recording: new Recording(job.prompt, job.firstSpeaker) };
      void this.advance(this.attempt);
    } catch (error) {
      this.snapshot.value = { ...BLANK, thrown: describe(error) };
    }
  }

  stop(): void {
    this.attempt?.abort?.abort();
  }

  clear(): void {
    this.stop();
    this.attempt = this.snapshot.value = undefined;
  }

  resume(brakes?: Brakes): void {
    if (!this.attempt || this.snapshot.value?.isLive) return;
    if (brakes) this.attempt.brakes = brakes;
    void this.advance(this.attempt);
  }

  decide(verdict: 'approve' | 'reject'): void {
    for (const call of this.state?.getInterruptions() ?? []) this.state?.[verdict](call);
    this.resume();
  }

  private async advance(attempt: Attempt): Promise<void> {
    const { job, recording, brakes } = attempt;
    const publish = (isLive: boolean, more?: Partial<Snapshot>): void => {
      if (attempt !== this.attempt) return;
      this.snapshot.value = {
        ...BLANK,
        maxTurns: brakes.maxTurns,
        limits: brakes.limits,
        ...recording.read(isLive),
        ...more,
      };
    };
    attempt.abort = new AbortController();
    recording.resumeClock();
    publish(true);
    const timer = setInterval(publish, REDRAW_MS, true);
    const { state, ...ending } = await runToItsStop(attempt, attempt.abort.signal);
    clearInterval(timer);
    attempt.state = state ?? attempt.state;
    job.onStop?.(ending.report);
    const calls = (ending.report?.reason === 'interrupted' && state?.getInterruptions()) || [];
    publish(false, {
      ...ending,
      waiting: calls.map((call) => ({ tool: call.name ?? '', arguments: call.arguments ?? '' })),
    });
  }
}

async function runToItsStop({ job, brakes, recording, state }: Attempt, signal: AbortSignal): Promise<Ending> {
  const { maxTurns, limits, wrapUp, loopDetection, hasHandler, rounds } = brakes;
  const errorHandlers = hasHandler ? HANDLERS : undefined;
  try {
    // A run would fetch it too, but Stop could not cut that short.
    await fetchWasm(signal);
    const earlier = state ? undefined : await job.recall?.();
    if (earlier) recording.restore(snapshotOfInspection(earlier));
    const result = await job.start(
      state ?? job.prompt,
      { maxTurns, limits, wrapUp, loopDetection, errorHandlers, signal, stream: true, observers: [recording] },
      rounds,
    );
    for await (const event of result) recording.hear(event);
    return { state: result.state, report: result.report, finalOutput: result.finalOutput as string | undefined };
  } catch (error) {
    // Errors of other classes, such as one from a store, carry these too.
    const { state, report } = Object(error) as Partial<AgentsError>;
    return { state, report, thrown: describe(error) };
  }
}

function describe(error: unknown): Snapshot['thrown'] {
  return { name: error instanceof Error ? error.name : 'Error', message: messageOf(error) };
}
