// Checks a report from a file, so that the views can trust its types.
import type { Report } from '../run/snapshot';

type Rule = [test: (value: unknown) => boolean, expected: string];

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isText = (value: unknown): boolean => typeof value === 'string';
const isAmount = (value: unknown): boolean => Number.isFinite(value) && (value as number) >= 0;
const isEffect = (value: unknown): boolean =>
  isRecord(value) && [value.tool, value.status, value.idempotencyKey ?? ''].every(isText);

const TEXT: Rule = [isText, 'text'];
const AMOUNT: Rule = [isAmount, 'a number from 0 up'];
const COUNT: Rule = [(value) => isAmount(value) && Number.isSafeInteger(value), 'a whole number from 0 up'];

const RULES: Record<string, Rule> = {
  reason: TEXT,
  turns: COUNT,
  ownTurns: COUNT,
  maxTurns: COUNT,
  toolCalls: COUNT,
  toolErrors: COUNT,
  costUsd: AMOUNT,
  elapsedMs: AMOUNT,
  limit: TEXT,
  message: TEXT,
  diagnosis: TEXT,
  cause: TEXT,
  usage: [(value) => isRecord(value) && isAmount(value.totalTokens), 'an object with "totalTokens"'],
  limits: [
    (value) => isRecord(value) && Object.values(value).every((limit) => isAmount(limit ?? 0)),
    'an object of numbers',
  ],
  nested: [(value) => Array.isArray(value) && value.every(isRecord), 'a list of objects'],
  effects: [(value) => Array.isArray(value) && value.every(isEffect), 'a list of { tool, status }'],
};

/** Takes a report, or a line of a log that has one as its `report`. */
export function readReport(value: unknown): Report {
  const given = isRecord(value) && isRecord(value.report) ? value.report : value;
  if (!isRecord(given) || given.reason == null || given.turns == null) {
    throw new Error('It is neither a saved state nor a report, which has "reason" and "turns".');
  }
  const report: Record<string, unknown> = {};
  for (const [name, [test, expected]] of Object.entries(RULES)) {
    if (given[name] == null) continue;
    if (!test(given[name])) throw new Error(`The report's "${name}" must be ${expected}.`);
    report[name] = given[name];
  }
  return report as Report;
}
