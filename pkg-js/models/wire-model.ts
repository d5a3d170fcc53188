import type { Price } from './price.js';

export type Protocol = 'chat' | 'responses' | 'anthropic' | 'gemini';

export type ModelFetch = (url: string, init: RequestInit) => Promise<Response>;

/** A model that flyball calls itself. `openaiChat`, `openaiResponses`, `anthropic` and `gemini` make one. */
export interface WireModel {
  readonly model: string;
  readonly protocol: Protocol;
  readonly price?: Price;
  /** Set only if the caller gave one. */
  readonly fetch?: ModelFetch;
}

/** The JSON of Rust's `Endpoint`. It holds the key. */
export type Endpoint = {
  protocol: Protocol;
  model: string;
  baseUrl: string;
  apiKey?: string;
  headers: Record<string, string | null>;
  browser: boolean;
};

// A registered symbol, so that the ESM and CommonJS copies agree. It names a function, so no log shows the key.
export const ENDPOINT = Symbol.for('flyball.endpoint');

/** Given whether the run is streamed, the settings that lie under the runner's and the agent's. */
export const DEFAULT_SETTINGS = Symbol.for('flyball.defaultSettings');

/**
 * Where a `WireModel` is served, or `undefined` for anything else. It reads the environment on each call, and throws a
 * `UserError` if what it finds there cannot be used.
 */
export function endpointOf(model: unknown): Endpoint | undefined {
  return (model as { [ENDPOINT]?: () => Endpoint } | null | undefined)?.[ENDPOINT]?.();
}
