/**
 * How `scripts/build/pack.mjs` laid a module out, so that it deflates well: first what comes before and after the
 * function bodies, then the bodies as one byte for each phrase, then the streams that fill the phrases' blanks.
 */
export type Layout = {
  size: number;
  /** Where the numbers 1e1 to 1e308 belong, or -1. */
  powersAt: number;
  /** The length of each region: the head, the tail, the list of phrases, and each stream. */
  lengths: number[];
  /**
   * The steps of each phrase. A step under 256 is that byte, 256 ends a function body, and one above takes the next byte
   * of region `step - 256`. A negative one stands for the steps of phrase `~step`.
   */
  phrases: number[][];
};

export function unpack(packed: Uint8Array, { size, powersAt, lengths, phrases }: Layout): Uint8Array<ArrayBuffer> {
  const expand = (phrase: number[]): number[] => phrase.flatMap((step) => (step < 0 ? expand(phrases[~step]) : step));
  const expanded = phrases.map(expand);
  const next = [0];
  for (const [region, length] of lengths.entries()) next.push(next[region] + length);
  const [, tail, first, last] = next;
  const wasm = new Uint8Array(size);
  wasm.set(packed.subarray(0, tail));
  wasm.set(packed.subarray(tail, first), size - lengths[1]);
  let at = tail;
  let body = at;
  for (let index = first; index < last; index++) {
    const steps = expanded[packed[index]];
    for (let place = 0; place < steps.length; place++) {
      const step = steps[place];
      if (step === 256) at = body = prefixLength(wasm, body, at);
      else wasm[at++] = step < 256 ? step : packed[next[step - 256]++];
    }
  }
  for (let power = 1; powersAt >= 0 && power <= 308; power++) {
    new DataView(wasm.buffer).setFloat64(powersAt + 8 * (power - 1), Number(`1e${power}`), true);
  }
  return wasm;
}

/** Puts a body's length before it, in LEB128, and gives its new end. */
function prefixLength(wasm: Uint8Array, start: number, end: number): number {
  let length = end - start;
  const width = Math.ceil((32 - Math.clz32(length)) / 7);
  wasm.copyWithin(start + width, start, end);
  for (; length > 127; length >>= 7) wasm[start++] = length | 128;
  wasm[start] = length;
  return end + width;
}
