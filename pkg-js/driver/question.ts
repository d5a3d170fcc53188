import type { Loose } from '../types/index.js';
import { describeThrown } from './failure.js';
import type { LiveRun } from './live-run.js';
import { type Cancelled, Send } from './protocol.js';
import type { EventSink } from './stream.js';
import type { Opening } from './tree.js';

/** Returned by an answerer that sends its own answer. */
export const ANSWERED: unique symbol = /* @__PURE__ */ Symbol();

/** Gives the answer as JSON data, or a promise of it. What it throws goes to the loop as thrown. */
export type Answerer = (run: LiveRun, data: Loose, question: Question) => unknown;

/** Something that the loop has asked for and may call off. */
export class Question {
  cancelled?: Cancelled;
  onCancel?: (why: Cancelled) => void;
  /** Where the runs under it send their events, if they have no stream of their own. */
  sink?: EventSink;
  private controller?: AbortController;
  /** The reason to give the signal if this times out. */
  timeoutReason?: () => unknown;

  body?: Uint8Array;

  constructor(
    readonly run: LiveRun,
    readonly id: number,
    private readonly kind: string,
    data: string,
  ) {
    run.tree.questions.set(id, this);
    run.pump(() => this.ask(data));
  }

  /** Made on first use: most tools never look at theirs. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      this.abortIfCancelled();
    }
    return this.controller.signal;
  }

  private abortIfCancelled(): void {
    if (!this.cancelled || this.cancelled === 'done') return;
    this.controller?.abort(this.cancelled === 'timedOut' ? this.timeoutReason?.() : this.run.abortReason());
  }

  private ask(data: string): void {
    if (this.cancelled) return;
    try {
      const { run, kind } = this;
      const answerer = (run.answerers.get(kind) ?? run.flow) as Answerer;
      const answer: Loose = answerer(run, kind === 'fetch' ? data : JSON.parse(data), this);
      if (typeof answer?.then !== 'function') this.answer(answer);
      else Promise.resolve(answer).then(this.answer.bind(this), this.fail.bind(this));
    } catch (error) {
      this.fail(error);
    }
  }

  answer(value: unknown): void {
    try {
      if (value !== ANSWERED)
        this.end(Send.json, value === null || value === undefined ? 'null' : JSON.stringify(value));
    } catch (notJson) {
      this.fail(notJson);
    }
  }

  /** Sends text unescaped, and no more of it than `room` needs. */
  answerText(text: string, room = Infinity): typeof ANSWERED {
    this.end(Send.text, text.length > room ? text.slice(0, room + 1) : text, text.length);
    return ANSWERED;
  }

  fail(error: unknown): void {
    if (!this.cancelled) this.end(Send.thrown, describeThrown(error), this.run.tree.keep(error));
  }

  private end(kind: number, text: string, number?: number): void {
    const { run } = this;
    if (this.cancelled) return;
    // The last tool's result is what usually leads to the next turn.
    const unchanged =
      this.kind === 'execute' && run.tree.questions.size === 1 && run.offer?.isCurrent() ? run : undefined;
    run.answering(() => run.tree.send(kind, this.id, text, number, unchanged));
    run.tree.questions.delete(this.id);
  }

  endResponse(opening: Opening): void {
    if (!this.cancelled) this.run.answering(() => this.run.tree.endResponse(opening));
  }

  cancel(why: Cancelled): void {
    this.cancelled = why;
    this.run.tree.questions.delete(this.id);
    if (why === 'done' && !this.onCancel) return;
    this.run.pump(() => {
      this.abortIfCancelled();
      this.onCancel?.(why);
    });
  }
}
