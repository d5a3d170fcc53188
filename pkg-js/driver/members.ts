import type { Loose } from '../types/index.js';

/** A setting that is `undefined` cancels the runner's. */
const showUndefined = (_key: string, value: unknown): unknown => (value === undefined ? [] : value);

/** Values that something was made from. The first pass over them takes them in. Later ones compare, and copy nothing. */
export class Members {
  /** A key may be among them. */
  readonly #values: unknown[] = [];
  #isFirstPass = true;
  #isSame = true;
  #at = 0;

  begin(): void {
    this.#isSame = true;
    this.#at = 0;
  }

  one(value: unknown): void {
    if (this.#isFirstPass) this.#values.push(value);
    else if (this.#values[this.#at++] !== value) this.#isSame = false;
  }

  each(holder: Loose): void {
    for (const key in holder) this.one(holder[key]);
  }

  /** Data that may be edited in place, at any depth. */
  deep(data: Loose): void {
    for (const _key in data) {
      this.one(JSON.stringify(data, showUndefined));
      return;
    }
    this.one(undefined);
  }

  /** Whether all were as in the first pass. */
  end(): boolean {
    const isSame = this.#isFirstPass || (this.#isSame && this.#at === this.#values.length);
    this.#isFirstPass = false;
    return isSame;
  }
}
