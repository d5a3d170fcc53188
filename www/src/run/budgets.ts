// How much of each budget a run has used.
import type { LimitName } from 'flyball';
import { formatCount, formatMs, formatUsd } from '../format';
import type { Row } from './rows';
import type { Snapshot } from './snapshot';

export type Budget = {
  name: LimitName | 'maxTurns';
  label: string;
  /** Undefined if the run does not tell, as with the cost of a model that has no price. */
  used: number | undefined;
  max: number | null;
  format(amount: number): string;
};

/** The others are shown only if they have a limit. */
const ALWAYS_SHOWN = ['maxTurns', 'toolCalls', 'tokens', 'costUsd', 'durationMs'];

const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);

export const shareOf = ({ used = 0, max }: Budget): number => (max === null ? 0 : max ? Math.min(used / max, 1) : 1);

export function budgetsOf({ report, maxTurns, limits, nowMs, idleMs }: Snapshot, rows: Row[]): Budget[] {
  const models = rows.filter(({ step }) => step.kind === 'model');
  const charged = models.map(({ step }) => step).filter((step) => step.usage);
  const started = rows.filter(({ step }) => step.kind === 'tool' && !['not_run', 'waiting'].includes(step.status));
  const isPriced = charged.every((step) => typeof step.costUsd === 'number');
  const counted = {
    turns: models.length,
    toolCalls: started.length,
    usage: { totalTokens: sum(charged.map((step) => step.usage?.totalTokens ?? 0)) },
    costUsd: isPriced ? sum(charged.map((step) => step.costUsd ?? 0)) : undefined,
    elapsedMs: nowMs,
  };
  const totals = report ?? counted;
  // In a flow `maxTurns` bounds each agent's run, so the latest of them is shown.
  const latest = models.findLast((row) => row.depth === 0);
  const ownTurns = latest?.turn ?? report?.ownTurns ?? totals.turns;
  const ofSteps = (amount: number) => (report && !rows.length ? undefined : amount);

  const budget = (name: Budget['name'], label: string, used: number | undefined, format = formatCount): Budget => {
    return { name, label, used, format, max: name === 'maxTurns' ? maxTurns : (limits[name] ?? null) };
  };
  return [
    budget('maxTurns', latest?.indent ? 'Latest agent’s turns' : 'Turns', ownTurns),
    budget('totalTurns', 'Total turns', totals.turns),
    budget('toolCalls', 'Tool calls', totals.toolCalls),
    budget('tokens', 'Tokens', totals.usage?.totalTokens),
    budget('costUsd', 'Cost', totals.costUsd, formatUsd),
    budget('durationMs', 'Time', totals.elapsedMs, formatMs),
    budget('idleMs', 'Idle', report?.limit === 'idleMs' ? (limits.idleMs ?? 0) : ofSteps(idleMs), formatMs),
    budget(
      'requestsPerMinute',
      'Requests a minute',
      ofSteps(models.filter(({ step }) => step.startMs > nowMs - 60_000).length),
    ),
    budget('depth', 'Depth', ofSteps(rows.reduce((deepest, row) => Math.max(deepest, row.depth), 0))),
  ].filter(({ name, max }) => max !== null || ALWAYS_SHOWN.includes(name));
}
