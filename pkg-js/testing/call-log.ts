// What a scripted model was asked. Each request holds the whole history, so a copy of each would grow quadratically.
import { copy } from '../copy.js';
import type { AgentInputItem, Loose, ModelRequest } from '../types/index.js';
import type { RecordedModelCall } from './steps.js';

export class CallLog {
  /** For each call, a way to get it as it was made. */
  private readonly calls: (() => RecordedModelCall)[] = [];
  /** A copy of the latest input. It is only ever added to, so earlier calls share its start. */
  private items: AgentInputItem[] = [];

  /** Gives the call's index, and a way to make a copy of it. */
  add({ input, ...rest }: ModelRequest, streamed: boolean): [number, () => RecordedModelCall] {
    const [index, others] = [this.calls.length, copy(rest)];
    const items = Array.isArray(input) ? this.share(input) : input;
    const length = input?.length;
    const make = (): RecordedModelCall => {
      return { index, streamed, request: copy({ ...others, input: items?.slice(0, length) }) };
    };
    let made: RecordedModelCall | undefined;
    this.calls.push(() => (made ??= make()));
    return [index, make];
  }

  at(index: number): RecordedModelCall | undefined {
    return this.calls.at(index)?.();
  }

  all(): RecordedModelCall[] {
    return this.calls.map((get) => get());
  }

  private share(input: AgentInputItem[]): AgentInputItem[] {
    const differsAt = this.items.findIndex((item, at) => !isCopyOf(item, input[at]));
    if (differsAt >= 0) this.items = this.items.slice(0, differsAt);
    for (const item of input.slice(this.items.length)) this.items.push(copy(item));
    return this.items;
  }
}

function isCopyOf(twin: Loose, value: Loose): boolean {
  if (twin === value) return true;
  const isPlain = (it: unknown): boolean => Boolean(it) && Object.getPrototypeOf(it) === Object.prototype;
  if (Array.isArray(twin) ? !Array.isArray(value) : !isPlain(twin) || !isPlain(value)) return false;
  const keys = Object.keys(twin);
  return (
    keys.length === Object.keys(value).length && keys.every((key) => key in value && isCopyOf(twin[key], value[key]))
  );
}
