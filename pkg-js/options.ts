import { UserError } from './errors.js';

/** What an option may be: a test, and the words that finish "must be ...". */
export type Rule = readonly [accepts: (value: unknown) => boolean, expected: string];

/** The longest delay that `setTimeout` honours. */
const MAX_TIMER_MS = 2147483647;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const ANYTHING: Rule = [() => true, ''];
export const STRING: Rule = [(value) => typeof value === 'string', 'a string'];
export const NAME: Rule = [(value) => typeof value === 'string' && value !== '', 'a string that is not empty'];
export const BOOLEAN: Rule = [(value) => typeof value === 'boolean', 'true or false'];
export const NUMBER: Rule = [(value) => Number.isFinite(value), 'a finite number'];
export const FUNCTION: Rule = [(value) => typeof value === 'function', 'a function'];
export const OBJECT: Rule = [isRecord, 'an object'];
export const DURATION: Rule = [
  (value) => typeof value === 'number' && value > 0 && value <= MAX_TIMER_MS,
  'a number of milliseconds above 0 and at most 2147483647',
];

export function integerFrom(least: number): Rule {
  return [(value) => Number.isSafeInteger(value) && (value as number) >= least, `an integer from ${least} up`];
}

export function oneOf(...allowed: unknown[]): Rule {
  return [(value) => allowed.includes(value), allowed.map(show).join(' or ')];
}

export function either(...rules: Rule[]): Rule {
  return [(value) => rules.some(([accepts]) => accepts(value)), rules.map((rule) => rule[1]).join(' or ')];
}

/** An array of objects that each pass `accepts`. */
export function listOf(things: string, accepts: (entry: Record<string, unknown>) => unknown): Rule {
  return [
    (value) => Array.isArray(value) && value.every((entry) => isRecord(entry) && accepts(entry)),
    `an array of ${things}`,
  ];
}

/** An array of `{ name, [method] }`, the shape of every guardrail. */
export function guardrailList(method: 'execute' | 'run'): Rule {
  return listOf(`{ name, ${method} }`, (entry) => STRING[0](entry.name) && FUNCTION[0](entry[method]));
}

/** Names a value in a message without printing what an object holds. */
function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  return Object(value) === value ? `this ${Array.isArray(value) ? 'array' : typeof value}` : String(value);
}

/** Throws a `UserError` unless `value` follows the rule. */
export function checkValue(where: string, key: string, value: unknown, [accepts, expected]: Rule): void {
  if (!accepts(value)) throw new UserError(`${where}: \`${key}\` must be ${expected}, not ${show(value)}.`);
}

/** Refuses unknown keys and values that break their rule. Only the `required` ones may not be `undefined`. */
export function checkOptions(
  where: string,
  given: object,
  rules: Record<string, Rule>,
  required: readonly string[] = [],
): void {
  refuseUnknown(where, given, Object.keys(rules));
  for (const key in rules) {
    const value = (given as Record<string, unknown>)[key];
    if (value !== undefined || required.includes(key)) checkValue(where, key, value, rules[key]);
  }
}

/** Throws a `UserError` for the first key that is set and not `known`, naming the key that was probably meant. */
export function refuseUnknown(where: string, given: object, known: readonly string[]): void {
  checkValue(where, 'options', given, OBJECT);
  for (const [key, value] of Object.entries(given)) {
    if (value === undefined || known.includes(key)) continue;
    const meant = known.find((name) => isSlip(key, name));
    const cure = meant ? `Did you mean \`${meant}\`?` : `Remove it; the options are ${known.join(', ')}.`;
    throw new UserError(`${where}: the option \`${key}\` is not supported. ${cure}`);
  }
}

/** Whether two names differ only in case, separators, or one run of at most two letters. */
function isSlip(typed: string, name: string): boolean {
  const [a, b] = [typed, name].map((word) => [...word.toLowerCase().replace(/[_-]/g, '')]);
  for (const end of [0, -1]) {
    while (a.length && a.at(end) === b.at(end)) {
      a.splice(end, 1);
      b.splice(end, 1);
    }
  }
  return Math.max(a.length, b.length) <= Math.min(2, name.length / 2);
}
