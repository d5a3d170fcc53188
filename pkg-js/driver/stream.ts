import { UserError } from '../errors.js';
import type { RunStreamEvent } from '../events.js';
import type { Loose } from '../types/index.js';
import { Piece, toEvent } from './piece.js';

/** With this many events unread, a run that has a reader waits for it. */
const HIGH_WATER = 8192;

/** A stream's own queue is slow when it is long. */
const BATCH = 64;
/** A reader of text that is this far behind gets the pieces joined, as each costs some hosts several microseconds. */
const JOINED_PIECES = 32;

const DONE = { done: true, value: undefined } as const;

export type EventSink = Pick<EventQueue, 'push' | 'room'>;

/** A streamed run's events, on their way to its one reader. */
export class EventQueue {
  #events: unknown[] = [];
  #next = 0;
  #reader?: 'events' | 'text' | 'gone';
  #ending?: Promise<void>;
  #wakeReader?: () => void;
  #arrival?: Promise<void>;
  #wakeWriters?: () => void;
  #drained?: Promise<void>;

  constructor(private readonly owner: { cancel(): void; wantOnlyText(): void }) {}

  push(event: RunStreamEvent | Piece): void {
    if (this.#reader === 'gone') return;
    const value = this.#reader === 'text' ? textOf(event) : event;
    if (!value) return;
    this.#events.push(value);
    this.#wake();
  }

  #change(): Promise<void> {
    this.#arrival ??= new Promise((resolve) => {
      this.#wakeReader = resolve;
    });
    return this.#arrival;
  }

  #wake(): void {
    this.#wakeReader?.();
    this.#wakeReader = this.#arrival = undefined;
  }

  /** The stream ends, or fails, as `completed` does, once the events before that have been read. */
  endWith(completed: Promise<void>): void {
    const end = (): void => {
      this.#ending = completed;
      this.#wake();
    };
    completed.then(end, end);
  }

  /** Something to wait for if the reader has fallen behind. */
  room(): Promise<void> | undefined {
    if (!this.#reader || this.#events.length < HIGH_WATER) return;
    this.#drained ??= new Promise((resolve) => {
      this.#wakeWriters = resolve;
    });
    return this.#drained;
  }

  #take(): unknown {
    return toEvent(this.#events[this.#next++]);
  }

  #empty(): void {
    this.#events = [];
    this.#next = 0;
    this.#wakeWriters?.();
    this.#wakeWriters = this.#drained = undefined;
  }

  read(onlyText: boolean): AsyncIterableIterator<unknown> {
    if (this.#reader) throw new UserError('A run has one stream, and it is already being read.');
    this.#reader = onlyText ? 'text' : 'events';
    if (onlyText) {
      this.#events = (this.#events as RunStreamEvent[]).map(textOf).filter(Boolean);
      this.owner.wantOnlyText();
    }
    const next = (): Promise<IteratorResult<unknown>> => {
      if (this.#next < this.#events.length) return Promise.resolve({ done: false, value: this.#take() });
      this.#empty();
      if (this.#reader === 'gone') return Promise.resolve(DONE);
      if (this.#ending) return this.#ending.then(() => DONE);
      return this.#change().then(next);
    };
    const leave = async (): Promise<typeof DONE> => {
      this.#reader = 'gone';
      this.#empty();
      this.owner.cancel();
      // So that `cancelled`, the state and the report are final by the time the caller's loop has ended.
      while (!this.#ending) await this.#change();
      return DONE;
    };
    const iterator = { next, return: leave, [Symbol.asyncIterator]: () => iterator };
    return iterator;
  }

  toStream(onlyText: boolean): Loose {
    const iterator = this.read(onlyText);
    const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
      const { done, value } = await iterator.next();
      if (this.#reader === 'gone') return;
      if (done) return controller.close();
      const end = Math.min(this.#events.length, this.#next + BATCH);
      if (onlyText && end - this.#next >= JOINED_PIECES) {
        controller.enqueue(value + this.#events.slice(this.#next, end).join(''));
        this.#next = end;
        return;
      }
      controller.enqueue(value);
      // Handing over what has already come saves a round of promises for each piece.
      while (this.#next < end) controller.enqueue(this.#take());
    };
    return new ReadableStream({ pull, cancel: async () => void (await iterator.return?.()) }, { highWaterMark: 0 });
  }
}

function textOf(event: RunStreamEvent | Piece): string | undefined {
  if (event instanceof Piece) return event.isProviders ? undefined : event.text;
  return event.type === 'raw_model_stream_event' && event.data.type === 'output_text_delta'
    ? event.data.delta
    : undefined;
}
