import { checkOptions, integerFrom, STRING } from '../options.js';
import type { ListOptions } from './store.js';

/** The ids to list: those from `from` upward that start with `prefix`. */
export interface IdRange {
  from: string;
  prefix: string;
  limit: number;
}

export const LIST_OPTIONS = { prefix: STRING, after: STRING, limit: integerFrom(0) };

export function idRange(options: ListOptions = {}): IdRange {
  checkOptions('list', options, LIST_OPTIONS);
  const { prefix = '', after, limit = Number.MAX_SAFE_INTEGER } = options;
  // No string sorts between `after` and `after` followed by NUL.
  const from = after !== undefined && after >= prefix ? `${after}\0` : prefix;
  return { from, prefix, limit };
}
