// The JavaScript side of one run: the caller's objects, the pump that calls into them, and the exit.
import type { RunContext } from '../context.js';
import { SystemError } from '../errors.js';
import { RunRawModelStreamEvent } from '../events.js';
import type { BudgetWarning, RunReport, RunStep } from '../report.js';
import type { Runner } from '../run.js';
import type { Settings } from '../run-options.js';
import type { RunState } from '../state.js';
import type { AgentInputItem, AnyAgent, Awaitable, Loose, StreamEvent } from '../types/index.js';
import type { OpenCall } from './answers/tools.js';
import { hearEvent } from './events.js';
import { describeThrown, toError, withState } from './failure.js';
import { toUsage } from './items.js';
import type { Offer } from './offer.js';
import { Piece } from './piece.js';
import { type Exit, Part, type RequestCounts, type Restored, Send, Tell } from './protocol.js';
import { type Answerer, Question } from './question.js';
import { EventQueue, type EventSink } from './stream.js';
import type { Tree } from './tree.js';

export type Ended = { output: unknown; interrupted: boolean; cancelled: boolean; report(): RunReport };

export class LiveRun {
  readonly handle: number;
  /** The run's own stream, if it is streamed. */
  readonly stream?: EventQueue;
  /** Where its events go: its own stream, or that of the flow that runs it. */
  sink?: EventSink;
  /** Resolves once the options have been accepted, and rejects if they were not. */
  readonly opened?: Promise<void>;
  readonly ended: Promise<Ended>;
  /** How it ended, if `ended` rejects. */
  failed?: Ended & { passedUp?: boolean };
  offer?: Offer;
  /** Of the rate limit that it shares with other runs. */
  starts?: number[];
  /** As a custom model last got it. */
  history?: AgentInputItem[];
  readonly calls = new Map<number, OpenCall>();
  /** The length of the results that were cut, and the calls whose own values are too much to keep. */
  cutLength = 0;
  bulkyCalls?: number[];
  /** The latest text that was parsed as the agent's output type. */
  parsed?: { text: string; value: unknown };
  /** Undoes what was set up for the run, given whether the loop took it up. */
  onExit?: (tookUp: boolean) => void;
  /** Starts the run that saves to its session what this one had done before a trap, and then throws `saved`. */
  salvage?: (saved: Error) => LiveRun;
  /** The latest write to its session, which goes on even if it is called off. */
  writing?: { number: number; done: unknown };
  /** The latest, if the tree has observers. */
  modelStep?: RunStep;
  /** Of the message whose text is being streamed. */
  itemId?: string;
  #jobs: (Question | (() => void))[] = [];
  #isPumping = false;
  #wakePump?: () => void;
  #accept?: () => void;
  #outcome?: () => Awaitable<Ended>;
  #aborted?: { reason: unknown };
  #salvager?: LiveRun;

  constructor(
    readonly tree: Tree,
    readonly runner: Runner,
    readonly settings: Settings,
    readonly state: RunState<Loose, AnyAgent>,
    /** Takes the questions of the flow that this run is. */
    readonly flow: Answerer | undefined,
    readonly parent?: LiveRun,
  ) {
    this.handle = tree.add(this);
    this.ended = this.#runPump();
    if (!settings.stream) return;
    this.sink = this.stream = new EventQueue({
      cancel: () => this.abort(undefined),
      wantOnlyText: () => tree.send(Send.textOnly, this.handle),
    });
    this.opened = new Promise((resolve, reject) => {
      this.#accept = resolve;
      this.ended.then(() => resolve(), reject);
    });
  }

  get context(): RunContext<Loose> {
    return this.state.runContext;
  }

  get agent(): AnyAgent {
    return (this.offer as Offer).agent;
  }

  ask(id: number, answerer: Answerer, data: object): void {
    const question = new Question(this, id, answerer, data);
    this.tree.open(question);
    this.pump(question);
  }

  pump(job: Question | (() => void)): void {
    this.#jobs.push(job);
    if (!this.#isPumping) this.#wake();
  }

  #sleep(): Promise<void> {
    return new Promise((wake) => {
      this.#wakePump = wake;
    });
  }

  #wake(): void {
    this.#wakePump?.();
    this.#wakePump = undefined;
  }

  /**
   * All of the caller's code is called from this one async function, which was started by the caller, or from what goes
   * on from it. So it runs in the caller's async context, and never while wasm is on the stack.
   */
  async #runPump(): Promise<Ended> {
    while (!this.#outcome || this.#jobs.length) {
      await (this.#jobs.length ? undefined : this.#sleep());
      this.#doJobs();
    }
    return this.#outcome();
  }

  #doJobs(): void {
    this.#isPumping = true;
    for (let at = 0; at < this.#jobs.length; at++) {
      const job = this.#jobs[at];
      try {
        if (typeof job === 'function') job();
        else job.ask();
      } catch (error) {
        this.#fail(error);
      }
    }
    this.#jobs = [];
    this.#isPumping = false;
  }

  /** It may go from step to step without a pause: it has no observers, which change the context, and no stream's reader. */
  get isUnwatched(): boolean {
    return !this.sink && !this.tree.watch;
  }

  /** An answer comes from work that the pump started, so it can `goOn` with what follows, without waking the pump. */
  beforeAnswer(): boolean {
    const goesOn = !this.#isPumping && this.isUnwatched;
    this.#isPumping ||= goesOn;
    return goesOn;
  }

  goOn(): void {
    this.#doJobs();
    if (this.#outcome) this.#wake();
  }

  abort(reason: unknown): void {
    this.#aborted ??= { reason };
    this.#salvager?.abort(reason);
    this.tree.send(Send.abort, this.handle, 'The run was aborted.', this.tree.keep(reason));
  }

  abortReason(): unknown {
    return this.#aborted ? this.#aborted.reason : this.parent?.abortReason();
  }

  #fail(error: unknown): void {
    this.tree.send(Send.fail, this.handle, describeThrown(error), this.tree.keep(error));
  }

  emitRaw(data: StreamEvent): void {
    this.sink?.push(new RunRawModelStreamEvent(data, this.offer?.source));
  }

  hearText(delta: string): void {
    this.sink?.push(new Piece(delta, false, this.itemId, this.offer?.source));
  }

  hearProvider(json: string): void {
    this.sink?.push(new Piece(json, true, undefined, this.offer?.source));
  }

  hear(kind: number, data: Loose): void {
    if (kind === Tell.event) hearEvent(this, data);
    else if (kind === Tell.restored) this.tree.afterCall(() => this.#hearRestored(data));
    else if (kind === Tell.step) this.tree.watch?.hear(data);
    else if (kind === Tell.exit) this.exit(data);
    else if (kind === Tell.opened) {
      this.state.index = data;
      if (this.tree.watch) this.tree.watch.runs[data] = this;
      this.#accept?.();
    } else {
      const warning: BudgetWarning = { type: 'budget_warning', ...data };
      this.sink?.push(warning as Loose);
      for (const observer of this.tree.watch?.observers ?? []) this.pump(() => observer.onWarning?.(warning));
    }
  }

  hearUsage(request: RequestCounts): void {
    const usage = toUsage(request);
    try {
      const totals: unknown[] = [];
      for (let run: LiveRun | undefined = this; run; run = run.parent) {
        const total = run.context.usage;
        if (!totals.includes(total)) total.add(usage);
        totals.push(total);
      }
    } catch (error) {
      // The caller can freeze or replace a context's usage. Thrown from here, that would pass for a trap.
      this.pump(() => this.#fail(error));
    }
  }

  /** These are all the requests so far, of which the context may know some. */
  #hearRestored({ requests, decisions }: Restored): void {
    const { context } = this;
    if (this.parent) return;
    if (!context.decisions.length) context.decisions.push(...decisions);
    for (const request of requests.slice(context.usage.requests)) this.hearUsage(request);
  }

  exit({ run, agent, output, error, report: text, passedUp, tookUp }: Exit): void {
    const { state, parsed, tree } = this;
    const { records } = tree;
    let report: RunReport | undefined;
    const ended: Ended = {
      output: parsed && parsed.text === output ? parsed.value : (output ?? undefined),
      interrupted: error?.kind === 'interrupted',
      cancelled: error?.kind === 'aborted',
      report: () => {
        report ??= (text ? JSON.parse(text) : records.view(run as number, Part.report)) as RunReport;
        return report;
      },
    };
    state.index = run ?? state.index;
    state.agentAtExit = agent;
    this.#finish(Boolean(tookUp), () => {
      const isResult = !error || ended.interrupted || (ended.cancelled && this.stream);
      if (isResult && run !== undefined && !passedUp) return ended;
      const thrown = toError(error as Loose, tree.thrown);
      if (run === undefined) throw thrown;
      this.failed = { ...ended, passedUp };
      throw withState(thrown, state, ended.report);
    });
  }

  crash(cause: unknown): void {
    let message = `flyball's WebAssembly failed (${describeThrown(cause)}). The next run gets a fresh instance.`;
    let report: RunReport | undefined;
    const known = (): RunReport => (report ??= { ...this.state.report, reason: 'error', message, diagnosis: message });
    this.state.agentAtExit = undefined;
    this.#finish(true, async () => {
      if (!(await this.#saveAfterTrap())) message += ' What this run did could not be saved to its session.';
      this.failed = { output: undefined, interrupted: false, cancelled: false, report: known };
      const error = new SystemError(message, undefined, cause);
      throw this.state.records.text() ? withState(error, this.state, known) : error;
    });
  }

  async #saveAfterTrap(): Promise<boolean> {
    const saved = new Error();
    try {
      this.#salvager = this.state.records.text() ? this.salvage?.(saved) : undefined;
      if (this.#aborted) this.#salvager?.abort(this.#aborted.reason);
      await this.#salvager?.ended;
      return true;
    } catch (stop) {
      return stop === saved;
    }
  }

  #finish(tookUp: boolean, outcome: () => Awaitable<Ended>): void {
    const { runs, watch } = this.tree;
    runs.delete(this.handle);
    if (watch?.runs[this.state.index] === this) watch.runs[this.state.index] = undefined;
    this.#outcome = outcome;
    this.pump(() => this.onExit?.(tookUp));
  }
}
