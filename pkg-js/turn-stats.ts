import { checkValue, integerFrom, listOf } from './options.js';

/** The members of a run's `report` that `turnStats` reads, so that reports kept in a log will do. */
export interface TurnSample {
  reason: string;
  turns: number;
  ownTurns?: number;
  toolCalls?: number;
  toolErrors?: number;
  costUsd?: number | null;
  cause?: string | null;
  diagnosis?: string | null;
}

export interface TurnStats {
  runs: number;
  completed: number;
  /** Of completed runs, counted as `maxTurns` counts them; `null` if none completed. */
  meanTurns: number | null;
  p95Turns: number | null;
  /** The share of tool calls that failed, from 0 to 1. */
  toolErrorRate: number;
  /** The share of runs that `maxTurns` stopped, from 0 to 1. */
  capRate: number;
  /** The spread over runs that had a price; `null` if none had. */
  costUsd: { min: number; median: number; mean: number; p95: number; max: number } | null;
  /** Left out when something must be fixed first, so that passing it on as `maxTurns` never lifts the limit. */
  suggestedMaxTurns?: number;
  /** The fault that no limit cures: a report's `cause`. */
  fixFirst?: string;
  advice: string;
}

/** Up to this share of runs may be stopped without it meaning anything. */
const TOLERATED_STOPS = 0.05;
const TOLERATED_TOOL_ERRORS = 0.2;
const HEADROOM = 1.25;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const ascending = (values: number[]): number[] => values.sort((a, b) => a - b);
const percentile = (sorted: number[], rank: number): number => sorted[Math.ceil((sorted.length * rank) / 100) - 1];
const percent = (share: number): string => `${Math.round(share * 100)}%`;
const turnsOf = (report: TurnSample): number => report.ownTurns ?? report.turns;
const isStuck = ({ reason, cause }: TurnSample): boolean =>
  reason === 'loop' || (reason === 'max_turns' && !!cause && cause !== 'progress' && cause !== 'no_calls');

/** Sums up the reports of past runs, and suggests a `maxTurns` or names the thing to fix first. */
export function turnStats(reports: readonly TurnSample[]): TurnStats {
  checkValue('turnStats', 'reports', reports, listOf('run reports (`result.report` or `error.report`)', isReport));
  const turns = ascending(reports.filter(({ reason }) => reason === 'completed').map(turnsOf));
  const costs = ascending(reports.flatMap(({ costUsd }) => costUsd ?? []));
  // A call with unfit arguments is an error, but never starts.
  const toolCalls = sum(reports.map((report) => Math.max(report.toolCalls ?? 0, report.toolErrors ?? 0)));
  const toolErrorRate = sum(reports.map((report) => report.toolErrors ?? 0)) / (toolCalls || 1);
  const p95Turns = turns.length ? percentile(turns, 95) : null;
  return {
    runs: reports.length,
    completed: turns.length,
    meanTurns: turns.length ? sum(turns) / turns.length : null,
    p95Turns,
    toolErrorRate,
    capRate: reports.filter(({ reason }) => reason === 'max_turns').length / (reports.length || 1),
    costUsd: costs.length ? spread(costs) : null,
    ...advise(reports, p95Turns, toolErrorRate),
  };
}

function isReport({ reason, turns, ownTurns, toolCalls, toolErrors, costUsd }: Record<string, unknown>): boolean {
  const [isCount] = integerFrom(0);
  const counts = [turns, ownTurns ?? 0, toolCalls ?? 0, toolErrors ?? 0];
  return typeof reason === 'string' && counts.every(isCount) && Number.isFinite(costUsd ?? 0);
}

function spread(sorted: number[]): TurnStats['costUsd'] {
  const [median, p95, max] = [50, 95, 100].map((rank) => percentile(sorted, rank));
  return { min: sorted[0], median, mean: sum(sorted) / sorted.length, p95, max };
}

function advise(
  reports: readonly TurnSample[],
  p95Turns: number | null,
  toolErrorRate: number,
): Pick<TurnStats, 'suggestedMaxTurns' | 'fixFirst' | 'advice'> {
  const stuck = reports.filter(isStuck);
  const cutShort = reports.filter((report) => report.reason === 'max_turns' && !isStuck(report));
  const [stuckRate, cutShortRate] = [stuck, cutShort].map(({ length }) => length / reports.length);
  if (stuckRate > TOLERATED_STOPS) {
    const { cause, diagnosis } = withCommonestCause(stuck);
    const advice = `${percent(stuckRate)} of runs got stuck; fix that before changing maxTurns. ${diagnosis ?? ''}`;
    return { fixFirst: cause ?? 'repeating', advice: advice.trim() };
  }
  if (toolErrorRate > TOLERATED_TOOL_ERRORS) {
    const advice = `${percent(toolErrorRate)} of tool calls failed, and each costs a turn; fix the tools first.`;
    return { fixFirst: 'failing_tool', advice };
  }
  const fromCompleted = p95Turns === null ? 0 : Math.max(p95Turns + 2, Math.ceil(p95Turns * HEADROOM));
  if (cutShortRate > TOLERATED_STOPS) {
    // The runs that completed are the short ones, so their P95 understates the need.
    const suggestedMaxTurns = Math.max(fromCompleted, 2 * percentile(ascending(cutShort.map(turnsOf)), 100), 2);
    const finding = `${percent(cutShortRate)} of runs hit maxTurns with no sign of a loop.`;
    return { suggestedMaxTurns, advice: `${finding} Try ${suggestedMaxTurns}, then measure again.` };
  }
  if (p95Turns === null) return { advice: 'No run completed, so there is nothing to base a limit on.' };
  const advice = `95% of completed runs took at most ${p95Turns} turns; maxTurns: ${fromCompleted} leaves room.`;
  return { suggestedMaxTurns: fromCompleted, advice };
}

function withCommonestCause(reports: TurnSample[]): TurnSample {
  const counts = new Map<TurnSample['cause'], number>();
  const countOf = ({ cause }: TurnSample): number => counts.get(cause) ?? 0;
  for (const report of reports) counts.set(report.cause, countOf(report) + 1);
  return reports.reduce((best, report) => (countOf(report) > countOf(best) ? report : best));
}
