import {
  BOOLEAN,
  checkOptions,
  checkValue,
  DURATION,
  either,
  FUNCTION,
  integerFrom,
  isRecord,
  listOf,
  NUMBER,
  OBJECT,
  oneOf,
  type Rule,
  STRING,
} from './options.js';
import type { ModelSettings } from './types/index.js';

const NOT_NEGATIVE: Rule = [(value) => NUMBER[0](value) && (value as number) >= 0, 'a number from 0 up'];

/** Throws a `UserError` for an unknown setting or one of the wrong kind. Ranges are the provider's to judge. */
export function checkModelSettings(settings: ModelSettings | undefined, where = 'modelSettings'): void {
  if (settings === undefined) return;
  checkOptions(where, settings, {
    timeoutMs: DURATION,
    stallTimeoutMs: DURATION,
    temperature: NUMBER,
    topP: NUMBER,
    frequencyPenalty: NUMBER,
    presencePenalty: NUMBER,
    toolChoice: STRING,
    parallelToolCalls: BOOLEAN,
    truncation: oneOf('auto', 'disabled'),
    maxTokens: integerFrom(1),
    store: BOOLEAN,
    promptCacheRetention: either(STRING, oneOf(null)),
    promptCacheOptions: OBJECT,
    contextManagement: listOf('{ type }', (entry) => entry.type),
    reasoning: OBJECT,
    text: OBJECT,
    providerData: OBJECT,
    retry: OBJECT,
    preserveRawUsage: oneOf(false),
  });
  // Only one reply is read, and each of several could write as much as a token limit has left.
  const { n, generationConfig } = settings.providerData ?? {};
  checkValue(where, 'providerData.n', n ?? 1, oneOf(1));
  checkValue(where, 'providerData.generationConfig.candidateCount', generationConfig?.candidateCount ?? 1, oneOf(1));
  const { retry } = settings;
  if (!retry) return;
  checkOptions(`${where}.retry`, retry, { maxRetries: integerFrom(0), backoff: OBJECT, policy: FUNCTION });
  checkOptions(`${where}.retry.backoff`, retry.backoff ?? {}, {
    initialDelayMs: NOT_NEGATIVE,
    maxDelayMs: NOT_NEGATIVE,
    multiplier: NOT_NEGATIVE,
    jitter: BOOLEAN,
  });
}

/** The agent's settings laid over the runner's. Groups such as `reasoning` merge; `providerData` is replaced whole. */
export function mergeModelSettings(runner: ModelSettings | undefined, agent: ModelSettings | undefined): ModelSettings {
  const merged: Record<string, unknown> = { ...runner };
  for (const [key, value] of Object.entries<unknown>(agent ?? {})) {
    const below = merged[key];
    merged[key] =
      key !== 'providerData' && isRecord(below) && isRecord(value) ? mergeModelSettings(below, value) : value;
  }
  return merged;
}
