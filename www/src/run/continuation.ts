// What to change so that a stopped run can go on.
import type { Brakes } from '../settings/brakes';
import type { Report } from './snapshot';

export type Continuation = { label: string; note: string; brakes: Brakes };

const MORE_TURNS = 'Continue with more turns';

const doubled = (limit: number, ifZero = 1): number => limit * 2 || ifZero;

export function continuationOf(report: Report, brakes: Brakes): Continuation | undefined {
  switch (report.reason) {
    case 'max_turns': {
      const maxTurns = doubled(brakes.maxTurns ?? report.turns);
      return { label: MORE_TURNS, note: `maxTurns: ${maxTurns}`, brakes: { ...brakes, maxTurns } };
    }
    case 'limit': {
      const name = report.limit ?? 'totalTurns';
      // Only `totalTurns` can be reached without having been set.
      const raised = doubled(brakes.limits[name] ?? report.turns);
      return {
        label: name === 'totalTurns' ? MORE_TURNS : 'Continue with a higher limit',
        note: `${name}: ${raised}`,
        brakes: { ...brakes, limits: { ...brakes.limits, [name]: raised } },
      };
    }
    case 'loop':
      return { label: MORE_TURNS, note: "loopDetection: 'report'", brakes: { ...brakes, loopDetection: 'report' } };
    case 'max_iterations': {
      const rounds = doubled(brakes.rounds);
      return { label: MORE_TURNS, note: `maxIterations: ${rounds}`, brakes: { ...brakes, rounds } };
    }
    case 'paused': {
      const rounds = brakes.rounds || 1;
      return { label: MORE_TURNS, note: `maxContinuations: ${rounds} more`, brakes: { ...brakes, rounds } };
    }
    case 'aborted':
      return { label: 'Continue', note: '', brakes };
    case 'error':
      return { label: 'Try again from here', note: '', brakes };
  }
}
