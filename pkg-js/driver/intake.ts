/** A call into wasm costs about as much as reading an event, so chunks that are there already go in together. */
const BATCH_BYTES = 16 << 10;
/** A read that takes more microtasks than this is waiting for the network. */
const QUIET_TICKS = 8;
const OPENING_BRACE = 123;

/** What has come of a response and has not gone into wasm yet. */
export class Intake {
  /** Each name and each value on a line, until the head has gone in. */
  headers: string | undefined = '';
  /** When it came, if it may be kept waiting for longer than a few microtasks. */
  since: number | undefined;
  #chunks: Uint8Array[] = [];
  #bytes = 0;
  #quietTicks = QUIET_TICKS;

  constructor(
    private readonly tree: { hold(intake: Intake): void; release(intake: Intake): void; alarm: { now(): number } },
    readonly id: number,
    readonly status: number,
  ) {}

  open(headers: Iterable<[string, string]>): void {
    for (const header of headers) this.headers += `${header[0]}\n${header[1]}\n`;
    this.tree.hold(this);
    this.since = this.tree.alarm.now();
  }

  add(chunk: Uint8Array): void {
    // Nothing comes of a JSON body before its end, so its start can wait for that.
    const canWait = this.headers !== undefined && !this.#bytes && chunk[0] === OPENING_BRACE;
    this.tree.hold(this);
    this.since = canWait ? this.tree.alarm.now() : undefined;
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (this.#bytes >= BATCH_BYTES) this.tree.release(this);
    else if (this.#quietTicks < QUIET_TICKS) this.#quietTicks = 0;
    else if (!canWait) this.#releaseWhenQuiet();
  }

  async #releaseWhenQuiet(): Promise<void> {
    for (this.#quietTicks = 0; this.#quietTicks < QUIET_TICKS; this.#quietTicks++) await undefined;
    this.tree.release(this);
  }

  take(): Uint8Array {
    const chunks = this.#chunks;
    const joined = chunks.length === 1 ? chunks[0] : new Uint8Array(this.#bytes);
    if (chunks.length > 1) {
      let at = 0;
      for (const chunk of chunks) {
        joined.set(chunk, at);
        at += chunk.length;
      }
    }
    this.#chunks = [];
    this.#bytes = 0;
    return joined;
  }
}
