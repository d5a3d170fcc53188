// One machine in wasm, with the runs on it. This file moves inputs in, and decides nothing.
import type { Bindings } from '../wasm/index.js';
import { Alarm } from './alarm.js';
import { abandon, currentEngine, type Engine, linkParts, retireIfSwollen } from './engine.js';
import type { Intake } from './intake.js';
import type { LiveRun } from './live-run.js';
import { Outlet } from './outlet.js';
import { Cancelled, Send } from './protocol.js';
import type { Question } from './question.js';
import { Records } from './records.js';
import type { Watch } from './watch.js';

type Driver = InstanceType<Bindings['Driver']>;

export class Tree {
  readonly records: Records;
  readonly runs = new Map<number, LiveRun>();
  /** By id, while they are open. */
  readonly questions: (Question | undefined)[] = [];
  openQuestions = 0;
  /** What callbacks threw. The loop refers to each by its place here. */
  readonly thrown: unknown[] = [];
  readonly alarm = new Alarm(this);
  watch?: Watch;
  /** Dropped at the end: results and errors lead back here, and must not keep an instance's memory or show a key. */
  #wasm?: { engine: Engine; driver: Driver; outlet: Outlet };
  #handles = 0;
  /** A start that waits to learn the number of its agent, or else goes in ahead of any other input. */
  #unsent?: (driver: Driver, now: number, agent: number) => number;
  #chores?: (() => void)[];
  /** Waits for more of its response, and goes in ahead of any other input. */
  #held?: Intake;
  /** Addresses in the records that the wasm keeps: their start, the first that `records` lacks, and their end. */
  #keptFrom = 0;
  #unreadFrom = 0;
  #keptTo = 0;

  /** With `ownEngine`, a trap of this tree's reaches no other. */
  constructor(
    saved?: Records,
    private ownEngine?: Engine,
  ) {
    this.records = new Records(saved?.version ?? currentEngine().formatVersion, saved && [saved.text()]);
  }

  /** Not before the first start, so that a trap in another run's does not reach this one. */
  #connect(): void {
    let engine: Engine | undefined;
    try {
      engine = this.ownEngine ?? currentEngine();
      this.ownEngine = undefined;
      engine.users.add(this);
      const driver = new engine.wasm.Driver();
      this.#keptFrom = this.#unreadFrom = this.#keptTo = driver.kept_from();
      this.#wasm = { engine, driver, outlet: new Outlet(this, engine) };
      this.records.live = this;
    } catch (cause) {
      if (engine) abandon(engine, cause);
      else this.crash(cause);
    }
  }

  get isLive(): boolean {
    return Boolean(this.#wasm);
  }

  add(run: LiveRun): number {
    this.runs.set(this.#handles, run);
    return this.#handles++;
  }

  open(question: Question): void {
    this.openQuestions++;
    this.questions[question.id] = question;
  }

  forget(id: number): void {
    if (this.questions[id]) this.openQuestions--;
    this.questions[id] = undefined;
  }

  keep(error: unknown): number {
    return this.thrown.push(error) - 1;
  }

  prepareStart(handle: number, runId: string, options: string, input: string, records?: string): void {
    const start = (driver: Driver, now: number, agent: number): number =>
      driver.start(now, handle, agent, runId, options, input, records, Boolean(this.runs.get(handle)?.starts));
    this.#unsent = start;
  }

  /** `agent` is the number of a description that still holds. */
  start(agent = 0): void {
    const start = this.#unsent;
    this.#unsent = undefined;
    if (!start) return;
    if (!this.#keptFrom) this.#connect();
    this.#feed((driver, now) => start(driver, now, agent));
  }

  /** For an output that touches an object of the caller's, and cannot wait for the pump. */
  afterCall(chore: () => void): void {
    this.#chores ??= [];
    this.#chores.push(chore);
  }

  /** `unchanged` is the handle of a run whose agent is as it was last described. */
  send(kind: number, id: number, text?: string, number = 0, unchanged = -1): void {
    this.#feed((driver, now) => driver.send(now, kind, id, text, number, unchanged));
  }

  tick(): void {
    this.send(Send.tick, 0);
  }

  hold(intake: Intake): void {
    if (this.#held && this.#held !== intake) this.release(this.#held);
    this.#held = intake;
  }

  release(intake: Intake, hasEnded = false): void {
    if (this.#held === intake) this.#held = undefined;
    else if (!hasEnded) return;
    const { id, status, headers, since } = intake;
    const chunk = intake.take();
    this.#feed((driver, now) => driver.respond(hasEnded ? now : (since ?? now), id, status, headers, chunk, hasEnded));
  }

  view(run: number, part: number): string | undefined {
    const wasm = this.#wasm;
    try {
      return wasm?.driver.view(run, part);
    } catch (cause) {
      abandon(wasm?.engine as Engine, cause);
    }
  }

  /** Brings `records` up to date. */
  readKept(): void {
    const wasm = this.#wasm;
    const unreadFrom = this.#unreadFrom;
    const keptTo = this.#keptTo;
    if (!wasm || unreadFrom === keptTo) return;
    this.#unreadFrom = keptTo;
    const afterComma = new Uint8Array(wasm.engine.wasm.memory.buffer, unreadFrom + 1, keptTo - unreadFrom - 1);
    this.records.add(wasm.engine.decoder.decode(afterComma));
  }

  /** Takes records that the wasm had no room to keep. It then drops the ones before them. */
  spill(bytes: ArrayBuffer, replaceAll: boolean): void {
    this.readKept();
    this.#unreadFrom = this.#keptTo = this.#keptFrom;
    if (replaceAll) this.records.clear();
    this.records.add(bytes);
  }

  /** Called by the engine after a trap. The records so far still tell what each run had done. */
  crash(cause: unknown): void {
    this.#close();
    for (const question of this.questions) question?.cancel(Cancelled.stopped);
    this.watch?.breakOff();
    for (const run of this.runs.values()) run.crash(cause);
  }

  #feed(call: (driver: Driver, now: number) => number): void {
    if (this.#unsent) this.start();
    if (this.#held) this.release(this.#held);
    if (!this.#wasm) return;
    const { engine, driver, outlet } = this.#wasm;
    try {
      linkParts(engine);
      engine.host.outlet = outlet;
      this.#keptTo = call(driver, this.alarm.now());
      engine.host.outlet = undefined;
      const chores = this.#chores;
      this.#chores = undefined;
      if (chores) for (const chore of chores) chore();
      if (this.runs.size || !this.#wasm) return;
      this.#close();
      driver.free();
      engine.users.delete(this);
      retireIfSwollen(engine);
    } catch (cause) {
      abandon(engine, cause);
    }
  }

  #close(): void {
    this.readKept();
    this.alarm.stop();
    this.#wasm = this.#held = this.records.live = undefined;
  }
}
