// The observers of a tree of runs, and its steps in flight.
import { SystemError } from '../errors.js';
import type { RunObserver, RunStep } from '../report.js';
import type { Loose } from '../types/index.js';
import type { LiveRun } from './live-run.js';

export class Watch {
  /** Observers get this as the key for their tree. */
  readonly steps = new Map<string, RunStep>();
  /** The live runs, by their place in the tree. */
  readonly runs: (LiveRun | undefined)[] = [];
  /** The time at which the steps' own clock was at zero. */
  #origin = 0;

  constructor(
    readonly observers: RunObserver[],
    private readonly top: LiveRun,
  ) {
    this.runs[top.state.index] = top;
  }

  hear(step: RunStep): void {
    const { steps, top } = this;
    const run = step.kind === 'model' && this.runs[Number(step.parentId?.slice('run-'.length))];
    if (run) {
      const model: Loose = run.offer?.model;
      if (model?.protocol) Object.assign(step, { model: model.model, protocol: model.protocol });
      else if (model?.modelId) Object.assign(step, { model: model.modelId, protocol: model.provider });
      run.modelStep = step;
      if (step.endMs === null && !steps.has(step.id)) this.#origin = top.tree.alarm.now() - step.startMs;
    }
    if (step.endMs === null) steps.set(step.id, step);
    else steps.delete(step.id);
    for (const observer of this.observers) top.pump(() => observer.onStep?.(step, steps));
  }

  /** After a trap, when the loop can no longer say that its steps have ended. */
  breakOff(): void {
    const now = this.#origin && Math.floor(this.top.tree.alarm.now() - this.#origin);
    for (const step of [...this.steps.values()].reverse()) {
      this.hear({ ...step, endMs: Math.max(now, step.startMs), status: step.kind === 'tool' ? 'unknown' : 'error' });
    }
  }

  /** Does the work of a model call or a tool call inside the observers' wrappers. */
  async around(step: RunStep | undefined, work: () => Promise<void>): Promise<void> {
    let started: Promise<void> | undefined;
    let wrapped = (): Promise<void> => (started ??= work());
    for (const observer of this.observers) {
      const inner = wrapped;
      if (observer.around) wrapped = async () => void (await observer.around?.(step as RunStep, inner, this.steps));
    }
    await wrapped();
    await (started ?? Promise.reject(new SystemError("An observer's `around` did not call `work`.")));
  }
}
