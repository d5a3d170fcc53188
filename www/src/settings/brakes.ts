// The brakes as they are typed, and as the options of a run.
import { type LimitName, resolveTurnLimit } from 'flyball';
import { messageOf } from '../format';

type NumberRule = { least: number; whole: boolean };

export const LIMITS: Record<LimitName, NumberRule & { label: string }> = {
  totalTurns: { label: 'Total turns', least: 0, whole: true },
  toolCalls: { label: 'Tool calls', least: 0, whole: true },
  tokens: { label: 'Tokens', least: 0, whole: true },
  costUsd: { label: 'Cost (USD)', least: 0, whole: false },
  durationMs: { label: 'Duration (ms)', least: 0, whole: true },
  idleMs: { label: 'Idle time (ms)', least: 1, whole: true },
  requestsPerMinute: { label: 'Requests a minute', least: 1, whole: true },
  depth: { label: 'Nesting depth', least: 0, whole: true },
};
export const LIMIT_NAMES = Object.keys(LIMITS) as LimitName[];

export const BRAKE_CHOICES = {
  handler: { none: 'None: throw the error', answer: 'Answer from the report' },
  wrapUp: { off: 'Off', on: 'On' },
  loopDetection: { report: 'Report', stop: 'Stop', off: 'Off' },
};

export const DEFAULT_BRAKES = {
  maxTurns: '10',
  handler: 'none',
  wrapUp: 'off',
  loopDetection: 'report',
  toolTimeoutMs: '',
  rounds: '',
  ...(Object.fromEntries(LIMIT_NAMES.map((name) => [name, ''])) as Record<LimitName, string>),
};
export type BrakeFields = typeof DEFAULT_BRAKES;

export type Limits = Partial<Record<LimitName, number | null>>;

export type Brakes = {
  maxTurns: number | null;
  hasHandler: boolean;
  wrapUp: boolean;
  loopDetection: 'report' | 'stop' | 'off';
  toolTimeoutMs?: number;
  /** A flow's own bound: `maxIterations` or `maxContinuations`. */
  rounds: number;
  limits: Limits;
};

const DEFAULT_ROUNDS = 5;

export function readNumber(text: string, { least, whole }: NumberRule): number | undefined {
  if (!text.trim()) return undefined;
  const value = /^(\d+\.?\d*|\.\d+)$/.test(text.trim()) ? Number(text) : Number.NaN;
  if (value >= least && (whole ? Number.isSafeInteger(value) : Number.isFinite(value))) return value;
  throw new Error(whole ? `Type a whole number from ${least} up.` : 'Type a number such as 0.05.');
}

function readMaxTurns(text: string): number | null {
  // `resolveTurnLimit` takes 0 and -1 as no limit, as config files mean them. Here the field is the option itself.
  try {
    if (/^\s*[-+.\d]/.test(text)) return readNumber(text, { least: 0, whole: true }) as number;
    return resolveTurnLimit(DEFAULT_BRAKES.maxTurns, text) ?? null;
  } catch {
    throw new Error('Type a whole number, or “none”.');
  }
}

/** `brakes` is fit to run only if there are no `faults`. */
export function readBrakes(fields: BrakeFields): { brakes: Brakes; faults: Partial<BrakeFields> } {
  const faults: Partial<BrakeFields> = {};
  function read<T>(name: keyof BrakeFields, reader: (text: string) => T): T | undefined {
    try {
      return reader(fields[name]);
    } catch (error) {
      faults[name] = messageOf(error);
    }
  }
  const number = (name: keyof BrakeFields, rule: NumberRule) => read(name, (text) => readNumber(text, rule));
  const limits = LIMIT_NAMES.map((name) => [name, number(name, LIMITS[name])]);
  const maxTurns = read('maxTurns', readMaxTurns);
  const brakes = {
    maxTurns: maxTurns === undefined ? Number(DEFAULT_BRAKES.maxTurns) : maxTurns,
    hasHandler: fields.handler === 'answer',
    wrapUp: fields.wrapUp === 'on',
    loopDetection: fields.loopDetection as Brakes['loopDetection'],
    toolTimeoutMs: number('toolTimeoutMs', { least: 1, whole: true }),
    rounds: number('rounds', { least: 0, whole: true }) ?? DEFAULT_ROUNDS,
    limits: Object.fromEntries(limits.filter(([, value]) => value !== undefined)),
  };
  return { brakes, faults };
}
