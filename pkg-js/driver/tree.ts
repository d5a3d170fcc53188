// One machine in wasm, with the runs on it. This file moves inputs in and outputs out, and decides nothing.
import type { RunObserver, RunStep } from '../report.js';
import type { Bindings } from '../wasm/index.js';
import { abandon, currentEngine, type Engine, linkParts, retireIfSwollen } from './engine.js';
import { Lines } from './lines.js';
import type { LiveRun } from './live-run.js';
import { type Cancelled, Send } from './protocol.js';
import { Question } from './question.js';
import { Records } from './records.js';

type Driver = InstanceType<Bindings['Driver']>;

/** The start of a response, and when it came. `headers` has each name and each value on a line. */
export type Opening = { id: number; at: number; status: number; headers: string; chunk: Uint8Array | undefined };

const NO_BYTES = /* @__PURE__ */ new Uint8Array();

export class Tree {
  readonly records: Records;
  readonly runs = new Map<number, LiveRun>();
  readonly questions = new Map<number, Question>();
  /** What callbacks threw. The loop refers to each by its place here. */
  readonly thrown: unknown[] = [];
  /** The steps in flight, if there are observers. */
  readonly steps = new Map<string, RunStep>();
  observers?: RunObserver[];
  /** What the wasm put out during the latest call. */
  lines = '';
  /** Dropped at the end: results and errors lead back here, and must not keep an instance's memory. */
  private engine?: Engine;
  private driver?: Driver;
  private handles = 0;
  /** Waits to go in with the end of its response, or else ahead of any other input. */
  private held?: Opening;
  private timer?: ReturnType<typeof setTimeout>;
  /** When the timer is to fire, until it has been set for that. */
  private deadline?: number;
  /** Turns `performance.now()` into epoch time. */
  private clockOffset = Date.now() - performance.now();

  constructor(saved?: Records) {
    this.engine = currentEngine();
    this.records = new Records(saved?.version ?? this.engine.wasm.format_version(), saved && [saved.text()]);
    this.records.live = (run, part) => this.guarded((driver) => driver.view(run, part));
    this.driver = new this.engine.wasm.Driver(this);
    this.engine.users.add(this);
  }

  get isLive(): boolean {
    return Boolean(this.driver);
  }

  add(run: LiveRun): number {
    this.runs.set(this.handles, run);
    return this.handles++;
  }

  keep(error: unknown): number {
    return this.thrown.push(error) - 1;
  }

  start(handle: number, options: string, input: string, records: string, starts?: number[]): void {
    this.feed((driver, now) => driver.start(now, handle, options, input, records, starts));
  }

  /** `unchanged` is a run whose agent is as it was last described. */
  send(kind: number, id: number, text = '', number = 0, unchanged?: LiveRun): void {
    this.feed((driver, now) => driver.send(now, kind, id, text, number, unchanged?.handle ?? -1));
  }

  sendBytes(id: number, chunk: Uint8Array): void {
    this.feed((driver, now) => driver.bytes(now, id, chunk));
  }

  hold(opening: Opening): void {
    this.release();
    opening.at = this.now();
    this.held = opening;
  }

  /** False if the opening has gone in, or has a chunk already. */
  holdChunk(opening: Opening, chunk: Uint8Array): boolean {
    if (this.held !== opening || opening.chunk) return false;
    opening.at = this.now();
    opening.chunk = chunk;
    return true;
  }

  endResponse(opening: Opening): void {
    if (this.held === opening) this.release(true);
    else this.send(Send.json, opening.id);
  }

  private release(hasEnded = false): void {
    if (!this.held) return;
    const { id, at, status, headers, chunk = NO_BYTES } = this.held;
    this.held = undefined;
    this.feed((driver, now) => driver.respond(hasEnded ? now : at, id, status, headers, chunk, hasEnded));
  }

  private now(): number {
    return performance.now() + this.clockOffset;
  }

  /** Called by the engine after a trap. The records so far still tell what each run had done. */
  crash(cause: unknown): void {
    this.close();
    for (const question of this.questions.values()) question.cancel('stopped');
    for (const run of this.runs.values()) run.crash(cause);
  }

  private guarded<T>(call: (driver: Driver, engine: Engine) => T): T | undefined {
    const { driver, engine } = this;
    if (!driver || !engine) return;
    try {
      return call(driver, engine);
    } catch (cause) {
      abandon(engine, cause);
    }
  }

  private feed(call: (driver: Driver, now: number) => void): void {
    this.release();
    this.guarded((driver, engine) => {
      linkParts(engine);
      call(driver, this.now());
      if (this.lines) this.readLines(driver);
      if (this.runs.size) return;
      this.close();
      driver.free();
      engine.users.delete(this);
      retireIfSwollen(engine);
    });
  }

  private readLines(driver: Driver): void {
    const lines = new Lines(this.lines);
    this.lines = '';
    const letter = lines.letter();
    if (letter === '=') this.records.clear();
    if (letter !== '\n') this.records.add(lines.rest());
    while (lines.next()) this.dispatch(lines, driver);
  }

  /** No code of the caller's runs here: whatever needs some goes to the pump of the run that it belongs to. */
  private dispatch(lines: Lines, driver: Driver): void {
    const letter = lines.letter();
    if (letter === 'w') this.wakeAt(lines.number());
    else if (letter === 'c') this.questions.get(lines.number())?.cancel(lines.rest() as Cancelled);
    else {
      const run = this.runs.get(lines.number());
      if (!run) return;
      if (letter === 'd') run.hearText(lines.rest());
      else if (letter === 'e') run.hearProvider(lines.rest());
      else if (letter === 'q') run.hearText(JSON.parse(lines.rest()));
      else if (letter === 'u') run.hearUsage(lines.counts());
      else if (letter === 't') run.hear(lines.word(), JSON.parse(lines.rest()));
      else {
        const id = lines.number();
        const length = lines.number();
        const question = new Question(run, id, lines.word(), lines.rest());
        if (!length) return;
        question.body = new Uint8Array(length);
        driver.write_body(question.body);
      }
    }
  }

  /** Setting a timer is slow, so it waits for the pump, which often brings an earlier deadline at once. */
  private wakeAt(deadline: number): void {
    if (this.deadline === undefined) Promise.resolve().then(() => this.setTimer());
    this.deadline = deadline;
  }

  private setTimer(): void {
    const now = this.now();
    const wait = Math.ceil((this.deadline as number) - now);
    this.deadline = undefined;
    clearTimeout(this.timer);
    if (!this.driver) return;
    this.timer = setTimeout(
      () => {
        // The timer is the authority: it may fire a little early, or be a test's fake one.
        this.clockOffset = Math.max(this.clockOffset, now + wait - performance.now());
        this.send(Send.tick, 0);
      },
      Math.max(wait, 0),
    );
  }

  private close(): void {
    clearTimeout(this.timer);
    this.driver = this.engine = this.held = undefined;
    this.records.live = undefined;
  }
}
