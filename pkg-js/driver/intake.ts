// What has come of a response and has not gone into wasm yet. A call into wasm costs more than reading an event, so a
// plain reply goes in with its head and its end, and a long backlog of chunks in batches.

const BATCH_BYTES = 16 << 10;
/** Chunks that come closer together than this are a backlog. None is held once the next has been this long in coming. */
const GAP_MS = 1;
/** So many of a backlog go in one by one, which lets a reader stop a short reply between any two. */
const LONE_CHUNKS = 64;
/** A read that takes more microtasks than this is waiting for the network. */
const QUIET_TICKS = 8;
const OPENING_BRACE = 123;

const NO_BYTES = /* @__PURE__ */ new Uint8Array();

export class Intake {
  /** Each name and each value on a line, until the head has gone in. */
  headers: string | undefined = '';
  /** When the first of what is held came. */
  since: number | undefined;
  #chunk?: Uint8Array;
  /** Copies, since a source may write its next chunk over the last. */
  #batch?: Uint8Array;
  #batched = 0;
  #backlog = 0;
  #lastAt = -Infinity;
  #quietTicks = QUIET_TICKS;

  constructor(
    private readonly tree: { hold(intake: Intake): void; release(intake: Intake): void; alarm: { now(): number } },
    readonly id: number,
    readonly status: number,
    headers: Iterable<[string, string]>,
  ) {
    for (const header of headers) this.headers += `${header[0]}\n${header[1]}\n`;
    tree.hold(this);
    this.since = tree.alarm.now();
  }

  add(chunk: Uint8Array): void {
    const { tree } = this;
    const now = tree.alarm.now();
    // Nothing comes of a JSON body before its end, so its start can wait for that.
    const startsJson = this.#lastAt === -Infinity && chunk[0] === OPENING_BRACE;
    const fits = this.#batched + chunk.length <= BATCH_BYTES;
    this.#backlog = now - this.#lastAt < GAP_MS ? this.#backlog + 1 : 0;
    this.#lastAt = now;
    if (startsJson) this.since = now;
    else if (this.#chunk || !fits || now - (this.since ?? now) >= GAP_MS) tree.release(this);
    tree.hold(this);
    this.since ??= now;
    if (this.#batched || (this.#backlog >= LONE_CHUNKS && chunk.length <= BATCH_BYTES)) {
      this.#batch ??= new Uint8Array(BATCH_BYTES);
      this.#batch.set(chunk, this.#batched);
      this.#batched += chunk.length;
      if (this.#quietTicks < QUIET_TICKS) this.#quietTicks = 0;
      else this.#releaseWhenQuiet();
      return;
    }
    this.#chunk = chunk;
    if (!startsJson) tree.release(this);
  }

  async #releaseWhenQuiet(): Promise<void> {
    for (this.#quietTicks = 0; this.#quietTicks < QUIET_TICKS; this.#quietTicks++) await undefined;
    this.tree.release(this);
  }

  /** The bytes that are held, which must be used before the next `add`. */
  take(): Uint8Array {
    const bytes = this.#chunk ?? this.#batch?.subarray(0, this.#batched) ?? NO_BYTES;
    this.#chunk = this.headers = this.since = undefined;
    this.#batched = 0;
    return bytes;
  }
}
