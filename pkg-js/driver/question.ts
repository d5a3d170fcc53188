import type { Loose } from '../types/index.js';
import { describeThrown } from './failure.js';
import type { Intake } from './intake.js';
import type { LiveRun } from './live-run.js';
import { Cancelled, Send } from './protocol.js';
import type { EventSink } from './stream.js';

/** Returned by an answerer that sends its own answer. */
export const ANSWERED: unique symbol = /* @__PURE__ */ Symbol();

/** Gives the answer as JSON data, or a promise of it. What it throws goes to the loop as thrown. */
export type Answerer = (run: LiveRun, data: Loose, question: Question) => unknown;

/** Something that the loop has asked for and may call off. */
export class Question {
  isCancelled = false;
  /** Released if this is called off. */
  reader?: { cancel(): Promise<void> };
  /** Where the runs under it send their events, if they have no stream of their own. */
  sink?: EventSink;
  /** Gives the signal its reason if this times out. */
  timeoutReason?: (question: Question) => unknown;
  #why: number = Cancelled.done;
  #controller?: AbortController;

  constructor(
    readonly run: LiveRun,
    readonly id: number,
    private readonly answerer: Answerer,
    public data: Loose,
  ) {}

  /** Made on first use: most tools never look at theirs. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.isCancelled) this.#abort();
    }
    return this.#controller.signal;
  }

  #abort(): void {
    if (this.#why === Cancelled.done) return;
    this.#controller?.abort(this.#why === Cancelled.timedOut ? this.timeoutReason?.(this) : this.run.abortReason());
  }

  /** Called by the pump. */
  ask(): void {
    if (this.isCancelled) return;
    try {
      const answer: Loose = this.answerer(this.run, this.data, this);
      if (typeof answer?.then !== 'function') this.answer(answer);
      else Promise.resolve(answer).then(this.answer.bind(this), this.fail.bind(this));
    } catch (error) {
      this.fail(error);
    }
  }

  answer(value: unknown): void {
    try {
      if (value !== ANSWERED) this.end(Send.json, value === null ? undefined : JSON.stringify(value));
    } catch (notJson) {
      this.fail(notJson);
    }
  }

  /** Sends text unescaped, and no more of it than `room` needs. */
  answerText(text: string, room = Infinity, unchanged?: number): typeof ANSWERED {
    return this.end(Send.text, text.length > room ? text.slice(0, room + 1) : text, text.length, unchanged);
  }

  fail(error: unknown): void {
    if (!this.isCancelled) this.end(Send.thrown, describeThrown(error), this.run.tree.keep(error));
  }

  end(kind: number, text?: string, number?: number, unchanged?: number): typeof ANSWERED {
    const { run, id } = this;
    if (this.isCancelled) return ANSWERED;
    const goesOn = run.beforeAnswer();
    run.tree.send(kind, id, text, number, unchanged);
    run.tree.forget(id);
    if (goesOn) run.goOn();
    return ANSWERED;
  }

  endResponse(intake: Intake): void {
    const { run } = this;
    if (this.isCancelled) return;
    this.reader = undefined;
    const goesOn = run.beforeAnswer();
    run.tree.release(intake, true);
    if (goesOn) run.goOn();
  }

  cancel(why: number): void {
    this.isCancelled = true;
    this.#why = why;
    this.run.tree.forget(this.id);
    if (why === Cancelled.done && !this.reader) return;
    this.run.pump(() => {
      this.#abort();
      this.release();
    });
  }

  release(): void {
    this.reader?.cancel().catch(() => {});
  }
}
