import type { RequestCounts } from './protocol.js';

const SPACE = 32;
const ZERO = 48;

/** Reads the lines that `src/host/lines.rs` writes, field by field. */
export class Lines {
  private at = 0;
  private end: number;

  constructor(private readonly text: string) {
    this.end = text.indexOf('\n');
  }

  next(): boolean {
    this.at = this.end + 1;
    this.end = this.text.indexOf('\n', this.at);
    return this.end >= 0;
  }

  letter(): string {
    return this.text[this.at++];
  }

  word(): string {
    const start = this.at;
    this.at = this.text.indexOf(' ', start) + 1;
    return this.text.slice(start, this.at - 1);
  }

  number(): number {
    let number = 0;
    for (let code = this.text.charCodeAt(this.at++); code !== SPACE; code = this.text.charCodeAt(this.at++)) {
      number = number * 10 + code - ZERO;
    }
    return number;
  }

  counts(): RequestCounts {
    return {
      inputTokens: this.number(),
      outputTokens: this.number(),
      cachedTokens: this.number(),
      reasoningTokens: this.number(),
      estimated: this.number() > 0,
    };
  }

  rest(): string {
    return this.text.slice(this.at, this.end);
  }
}
