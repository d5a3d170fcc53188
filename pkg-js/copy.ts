/**
 * A deep copy of arrays and plain objects; anything else is shared. Several times faster than `structuredClone`,
 * which also refuses functions and signals.
 */
export function copy<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copy) as T;
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const twin = { ...value };
  for (const key in twin) twin[key] = copy(twin[key]);
  return twin;
}
