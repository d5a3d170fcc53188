// Shows a run's model calls and tool calls to Workflows as steps. The journal alone decides what is still to do.
import type { RunObserver, RunStep } from '../report.js';
import type { Store } from '../stores/store.js';

export type Duration =
  number | `${number} ${'second' | 'minute' | 'hour' | 'day' | 'week' | 'month' | 'year'}${'s' | ''}`;

/** The part of Cloudflare's `WorkflowStep` that flyball uses. */
export type WorkflowStep = {
  do(name: string, config: { timeout?: Duration }, callback: () => Promise<void>): Promise<unknown>;
  sleep(name: string, duration: Duration): Promise<void>;
  waitForEvent(name: string, options: { type: string; timeout?: Duration }): Promise<{ payload: unknown }>;
};

/** Workflows fails an instance on a step name that has a control character or more than 256 characters. */
export function stepName(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ').slice(0, 256);
}

export class WorkflowSteps implements RunObserver {
  /** Aborts, with the engine's error, when the engine pauses or ends the instance. */
  readonly refusal = new AbortController();
  private readonly open = new Map<string, { end(): void; closed: Promise<void> }>();
  private readonly closing = new Set<Promise<void>>();

  constructor(
    private readonly engine: WorkflowStep,
    private readonly timeout: Duration,
  ) {}

  around(step: RunStep, work: () => Promise<void>): Promise<void> {
    // A model request that is tried again comes here again under the same id.
    this.close(step.id);
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    // A tool that timed out may never settle, so the step also ends when the run stops waiting for it.
    const closed = this.perform(stepName(`${step.id} ${step.name}`), () => Promise.race([work(), ended]));
    this.open.set(step.id, { end, closed });
    return closed;
  }

  onStep(step: RunStep): void {
    if (step.endMs !== null) this.close(step.id);
    // Steps must not nest: a pausing engine waits for the outer one and starts no inner one. So a tool's step ends
    // where a run under it begins.
    else if (step.kind === 'run' && step.parentId) this.close(step.parentId);
  }

  /**
   * The engine announces a pause as a step closes. Appends wait for that, so that the next tool is not left recorded
   * as begun, and so of unknown outcome, when the engine will never start it.
   */
  gate(store: Store): Store {
    return {
      read: (id) => store.read(id),
      list: (options) => store.list(options),
      delete: (id) => store.delete(id),
      append: async (id, index, entry) => {
        await Promise.all(this.closing);
        return store.append(id, index, entry);
      },
    };
  }

  /** Ends every step, and throws if the engine refused one. */
  async settle(): Promise<void> {
    for (const id of this.open.keys()) this.close(id);
    await Promise.all(this.closing);
    this.refusal.signal.throwIfAborted();
  }

  private close(id: string): void {
    const step = this.open.get(id);
    if (!step) return;
    this.open.delete(id);
    this.closing.add(step.closed);
    step.closed.then(() => this.closing.delete(step.closed));
    step.end();
  }

  private async perform(name: string, work: () => Promise<void>): Promise<void> {
    let started: Promise<void> | undefined;
    try {
      // The engine skips a step that it has seen finish, but the journal may not have heard of that, or may want the
      // call made again. The engine counts the uses of a name, so asking again reaches a step that has not run.
      while (!started) {
        // When the engine retries a step that outlasted its timeout, it only goes on waiting for the same work.
        await this.engine.do(name, { timeout: this.timeout }, async () => {
          started ??= work();
          await started;
        });
      }
    } catch (error) {
      this.refusal.abort(error);
    }
  }
}
