// A graph's state is JSON and is frozen, so that a resumed run sees exactly what a live one saw.
import { UserError } from '../errors.js';
import { isRecord } from '../options.js';
import type { Loose } from '../types/index.js';

export type Values = Record<string, unknown>;
export type Reducers = Map<string, (current: Loose, update: Loose) => unknown>;

/** Leaves room for the records that hold a state, within the nesting that a saved run may have. */
const MAX_DEPTH = 64;

/** Throws unless `values` is an object that would come back from JSON as it is. What is frozen may be state already. */
export function checkValues(what: string, values: unknown, skipsFrozen = false): void {
  const refuse = (fault: string): never => {
    throw new UserError(`${what} must be an object of plain JSON data, so that it can be saved, but ${fault}.`);
  };
  if (!isRecord(values)) refuse('it is not an object');
  const within = new Set<unknown>();
  const check = (value: Loose, key: string): void => {
    if (value == null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return;
    // Prototypes are not compared with `Object.prototype`, which differs between realms.
    const prototype = typeof value === 'object' && Object.getPrototypeOf(value);
    const isPlain = Array.isArray(value) || prototype === null || (prototype && !Object.getPrototypeOf(prototype));
    if (!isPlain) refuse(`${key} is ${typeof value === 'number' ? value : `a ${value.constructor?.name}`}`);
    if (skipsFrozen && Object.isFrozen(value)) return;
    if (within.has(value)) refuse(`${key} is circular`);
    if (within.size === MAX_DEPTH) refuse(`it is nested more than ${MAX_DEPTH} levels deep`);
    within.add(value);
    for (const name of Object.keys(value))
      check(value[name], Array.isArray(value) ? `an item of ${key}` : `\`${name}\``);
    within.delete(value);
  };
  check(values, 'it');
}

/** Without a `state`, the first update is the initial one, which no reducer sees. */
export function merge(state: Values | undefined, updates: Values[], reducers: Reducers): Values {
  const merged = new Map(Object.entries(state ?? freeze(updates[0])));
  for (const update of state ? updates : updates.slice(1)) {
    for (const [key, value] of Object.entries(freeze(update))) {
      const reduce = reducers.get(key);
      const reduced = reduce ? reduce(merged.get(key), value) : value;
      if (reduce) checkValues('The state that a reducer gives', { [key]: reduced }, true);
      merged.set(key, freeze(reduced));
    }
  }
  return Object.freeze(Object.fromEntries(merged));
}

function freeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value)) {
    Object.values(Object.freeze(value)).forEach(freeze);
  }
  return value;
}
