/** Reads the lines that `src/host/lines.rs` writes, field by field. */
export class Lines {
  private at = 0;
  private end = -1;

  constructor(private readonly text: string) {}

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
    return Number(this.word());
  }

  rest(): string {
    return this.text.slice(this.at, this.end);
  }
}
