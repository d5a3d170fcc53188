import type { Loose } from '../types/index.js';

const MOST_MEMBERS = 32;

/** Text that differs where `values` do near their top. It runs no getter, and is short for a context that holds much. */
export function markOf(values: Loose, depth = 3): string {
  if (Object(values) !== values) return String(values);
  if (!depth) return '';
  const keys = Object.keys(values).slice(0, MOST_MEMBERS);
  return keys.map((key) => markOf(Object.getOwnPropertyDescriptor(values, key)?.value, depth - 1)).join();
}
