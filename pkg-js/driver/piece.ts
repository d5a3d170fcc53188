import { RunRawModelStreamEvent } from '../events.js';

/** A piece of text, or the JSON of a provider's event. It waits in this form, since most are never read as events. */
export class Piece {
  constructor(
    readonly text: string,
    readonly isProviders: boolean,
    readonly itemId: string | undefined,
    readonly source: string | undefined,
  ) {}
}

export function toEvent<T>(queued: T | Piece): T | RunRawModelStreamEvent {
  if (!(queued instanceof Piece)) return queued;
  const { text, itemId, source } = queued;
  if (queued.isProviders) return new RunRawModelStreamEvent(parsedOnUse(text), source);
  const type = 'output_text_delta';
  return new RunRawModelStreamEvent(itemId ? { type, delta: text, itemId } : { type, delta: text }, source);
}

/** Most readers never look, and parsing would cost more than all else that is done for the event. */
function parsedOnUse(json: string): { type: 'model'; event: unknown } {
  let event: unknown;
  return {
    type: 'model',
    get event() {
      event ??= JSON.parse(json);
      return event;
    },
  };
}
