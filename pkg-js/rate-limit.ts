import { checkValue, integerFrom } from './options.js';

/** A `requestsPerMinute` that several runs share. */
export type RateLimit = {
  readonly requestsPerMinute: number;
  /** When the requests of the last minute started. The loop keeps it. */
  readonly starts: number[];
};

/**
 * @example
 * const shared = rateLimit(60);
 * await Promise.all(jobs.map((job) => run(agent, job, { limits: { requestsPerMinute: shared } })));
 */
export function rateLimit(requestsPerMinute: number): RateLimit {
  checkValue('rateLimit', 'requestsPerMinute', requestsPerMinute, integerFrom(1));
  return { requestsPerMinute, starts: [] };
}
