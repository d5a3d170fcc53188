import { type Budget, shareOf } from './budgets';
import type { Snapshot } from './snapshot';

const WARNING_SHARE = 0.8;

export function Gauges({ budgets, snapshot }: { budgets: Budget[]; snapshot: Snapshot }) {
  const { report, warnings } = snapshot;
  const reached = report?.reason === 'max_turns' ? 'maxTurns' : report?.limit;
  return (
    <ul class="gauges" aria-label="Budgets">
      {budgets.map((budget) => (
        <Gauge
          key={budget.name}
          budget={budget}
          wasReached={budget.name === reached}
          wasWarned={warnings.some(({ limit, max }) => limit === budget.name && max === budget.max)}
        />
      ))}
    </ul>
  );
}

function Gauge({ budget, wasReached, wasWarned }: { budget: Budget; wasReached: boolean; wasWarned: boolean }) {
  const { label, used, max, format } = budget;
  const share = shareOf(budget);
  return (
    <li class={`gauge ${wasReached || share >= WARNING_SHARE ? 'warn' : 'busy'}`}>
      <p class="gauge-label">
        {label} {(wasReached || wasWarned) && <b>{wasReached ? 'reached' : 'warned'}</b>}
      </p>
      <p class="gauge-amount">
        <strong>{used === undefined ? '–' : format(used)}</strong> {max === null ? 'no limit' : `of ${format(max)}`}
      </p>
      {max === null ? (
        <div class="track unlimited" />
      ) : (
        <div class="track">
          <meter class="unseen" aria-label={`Share used: ${budget.name}`} value={share} high={WARNING_SHARE} />
          <div class="fill" style={{ width: `${share * 100}%` }} />
          <span class="mark" style={{ left: `${WARNING_SHARE * 100}%` }}>
            80%
          </span>
        </div>
      )}
    </li>
  );
}
