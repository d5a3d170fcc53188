/** The clock of a tree of runs, and its one timer. */
export class Alarm {
  /** Turns `performance.now()` into epoch time. */
  #offset = Date.now() - performance.now();
  #timer?: ReturnType<typeof setTimeout>;
  /** When the timer is to fire, until it has been set for that. */
  #deadline?: number;

  constructor(private readonly owner: { tick(): void }) {}

  now(): number {
    return performance.now() + this.#offset;
  }

  /** Setting a timer is slow, so it waits for the pump, which often brings an earlier deadline at once. */
  setFor(deadline: number): void {
    if (this.#deadline === undefined) Promise.resolve().then(() => this.#setTimer());
    this.#deadline = deadline;
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#deadline = undefined;
  }

  #setTimer(): void {
    if (this.#deadline === undefined) return;
    const now = this.now();
    const wait = Math.ceil(this.#deadline - now);
    this.stop();
    const ring = (): void => {
      // The timer is the authority: it may fire a little early, or be a test's fake one.
      this.#offset = Math.max(this.#offset, now + wait - performance.now());
      this.owner.tick();
    };
    this.#timer = setTimeout(ring, Math.max(wait, 0));
  }
}
