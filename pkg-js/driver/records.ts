import { UserError } from '../errors.js';
import type { Loose } from '../types/index.js';
import { useEngine } from './engine.js';
import { Part } from './protocol.js';

/** Parses what the wasm said of saved data, and throws if that was a refusal. */
export function accepted(text: string): Loose {
  const answer = JSON.parse(text);
  if (answer.refusal) throw new UserError(answer.refusal);
  return answer;
}

/** The records of a tree of runs. Only Rust reads them; what it makes of them is decoded on demand. */
export class Records {
  /** The tree while it is running. It has the newest records, and a view from it saves a replay. */
  live?: { readKept(): void; view(run: number, part: number): string | undefined };
  private views?: Map<number, unknown>;
  private nestedReplays = 0;

  constructor(
    public version: number,
    /** Long ones stay bytes until they are read, which most never are. */
    private chunks: (string | ArrayBuffer)[] = [],
  ) {}

  add(chunk: string | ArrayBuffer): void {
    this.chunks.push(chunk);
    this.views = undefined;
  }

  clear(): void {
    this.chunks = [];
  }

  text(): string {
    this.live?.readKept();
    const text = this.chunks.map((it) => (typeof it === 'string' ? it : new TextDecoder().decode(it))).join(',');
    if (text && text !== this.chunks[0]) this.chunks = [text];
    return text;
  }

  view<T>(run: number, part: number): T {
    const keyOf = (run: number, part: number): number => run * 8 + part;
    this.live?.readKept();
    const known = this.views?.get(keyOf(run, part));
    if (known) return known as T;
    const live = this.live?.view(run, part);
    // Whoever reads the items or restores a run nearly always asks for the agent next, and the replay is the costly part.
    const parts = live || (part !== Part.items && part !== Part.restored) ? [part] : [part, Part.summary];
    // Likewise, the more nested runs have been read, the more of their neighbours come with the next.
    const count = live || run < 1 || part === Part.timeline ? 1 : (++this.nestedReplays) ** 2;
    const version = typeof this.version === 'number' ? this.version : 0;
    const views: unknown[] = accepted(
      live
        ? `[${live}]`
        : useEngine(this.text(), (wasm) => wasm.view_saved(version, this.text(), run, count, Uint8Array.from(parts))),
    );
    this.views ??= new Map();
    for (const [index, view] of views.entries()) {
      const key = keyOf(run - (run % count) + Math.floor(index / parts.length), parts[index % parts.length]);
      if (!this.views.has(key)) this.views.set(key, view);
    }
    return this.views.get(keyOf(run, part)) as T;
  }
}
