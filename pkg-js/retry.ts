import type { RetryDecision, RetryPolicy } from './types/index.js';

type Verdict = Exclude<RetryDecision, boolean> & { veto?: true };

function verdictOf(decision: RetryDecision): Verdict {
  return typeof decision === 'object' ? decision : { retry: decision };
}

/** Building blocks for `modelSettings.retry.policy`. */
export const retryPolicies = {
  never: (): RetryPolicy => () => false,

  /** Follows the model's advice. Advice against retrying overrules the other policies of an `any`. */
  providerSuggested:
    (): RetryPolicy =>
    ({ providerAdvice: advice, normalized }): Verdict | false => {
      if (advice?.suggested === false) return { retry: false, reason: advice.reason, veto: true };
      if (!advice?.suggested) return false;
      return { retry: true, reason: advice.reason, delayMs: advice.retryAfterMs ?? normalized.retryAfterMs };
    },

  networkError:
    (): RetryPolicy =>
    ({ normalized }) =>
      normalized.isNetworkError,

  httpStatus:
    (statuses: number[]): RetryPolicy =>
    ({ normalized }) =>
      statuses.includes(normalized.statusCode as number),

  /** Retries when the provider named a delay, after that delay. */
  retryAfter:
    (): RetryPolicy =>
    ({ normalized: { retryAfterMs } }) =>
      retryAfterMs !== undefined && { retry: true, delayMs: retryAfterMs },

  /** Retries as the first policy that wants to. */
  any:
    (...policies: RetryPolicy[]): RetryPolicy =>
    async (context) => {
      let first: Verdict | undefined;
      for (const policy of policies) {
        const verdict = verdictOf(await policy(context));
        if (verdict.veto) return verdict;
        if (verdict.retry) first ??= verdict;
      }
      return first ?? false;
    },

  /** Retries if every policy wants to, after the last delay that one named. */
  all:
    (...policies: RetryPolicy[]): RetryPolicy =>
    async (context) => {
      let agreed: Verdict | undefined;
      for (const policy of policies) {
        const verdict = verdictOf(await policy(context));
        if (!verdict.retry) return verdict;
        agreed = { retry: true, delayMs: verdict.delayMs ?? agreed?.delayMs, reason: verdict.reason ?? agreed?.reason };
      }
      return agreed ?? false;
    },
};
