import type { Agent } from '../agent.js';

// biome-ignore lint/suspicious/noExplicitAny: agents and tools are invariant in their parameters, so only `any` admits them all.
export type Loose = any;

export type AnyAgent = Agent<Loose, Loose>;
export type UnknownContext = unknown;
export type TextOutput = 'text';
export type Awaitable<T> = T | Promise<T>;

/** Members that only one provider understands. They are passed on unchanged. */
export type ProviderData = Record<string, Loose>;
