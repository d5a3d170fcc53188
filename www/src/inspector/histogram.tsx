import { formatCount, plural } from '../format';
import type { Report } from '../run/snapshot';

const MAX_BINS = 32;
const MAX_LABELS = 12;
const OUTCOMES = { good: 'Completed', warn: 'Hit max turns', neutral: 'Other stops' };

type Outcome = keyof typeof OUTCOMES;

const outcomeOf = ({ reason }: Report): Outcome =>
  reason === 'completed' ? 'good' : reason === 'max_turns' ? 'warn' : 'neutral';

/** As `maxTurns` and `turnStats` count them. */
export const turnsOf = (report: Report): number => report.ownTurns ?? report.turns;

function commonestCap(reports: Report[]): { cap?: number; isShared: boolean } {
  const counts = new Map<number | undefined, number>();
  for (const { maxTurns } of reports) counts.set(maxTurns ?? undefined, (counts.get(maxTurns ?? undefined) ?? 0) + 1);
  const [[cap]] = [...counts].sort((a, b) => b[1] - a[1]);
  return { cap, isShared: counts.size === 1 };
}

export function Histogram({ reports, p95 }: { reports: Report[]; p95: number | null }) {
  const { cap, isShared } = commonestCap(reports);
  const longest = reports.reduce((most, report) => Math.max(most, turnsOf(report)), 1);
  // A cap far above every run would squeeze the runs into one bar, so it is named at the edge instead.
  const isCapInRange = cap !== undefined && cap <= Math.max(longest * 3, MAX_BINS - 2);
  const last = Math.max(longest, isCapInRange ? cap : 0) + 1;
  const width = Math.ceil((last + 1) / MAX_BINS);
  const bins = Array.from({ length: Math.floor(last / width) + 1 }, () => ({ good: 0, warn: 0, neutral: 0, all: 0 }));
  for (const report of reports) {
    const bin = bins[Math.floor(turnsOf(report) / width)];
    bin[outcomeOf(report)]++;
    bin.all++;
  }
  const tallest = Math.max(...bins.map((bin) => bin.all));
  const labelEvery = Math.ceil(bins.length / MAX_LABELS);
  function marker(turns: number, classes: string) {
    const share = Math.min((turns + 1) / width / bins.length, 1);
    return { class: `marker ${classes} ${share < 0.5 ? 'early' : ''}`, style: { left: `${share * 100}%` } };
  }
  const range = (index: number): string =>
    width > 1 ? `${index * width} to ${(index + 1) * width - 1} turns` : plural(index, 'turn');
  return (
    <figure class="histogram">
      <div class="plot">
        <ol aria-label="Runs by number of turns">
          {bins.map((bin, index) => (
            <li key={index} aria-label={`${range(index)}: ${plural(bin.all, 'run')}`}>
              {bin.all > 0 && <span class="bin-count">{formatCount(bin.all)}</span>}
              {(['neutral', 'warn', 'good'] as const).map((outcome) => (
                <span key={outcome} class={`bin ${outcome}`} style={{ height: `${(bin[outcome] / tallest) * 78}%` }} />
              ))}
              {index % labelEvery === 0 && <span class="bin-label">{formatCount(index * width)}</span>}
            </li>
          ))}
        </ol>
        {p95 !== null && (
          <p {...marker(p95, 'busy')}>
            <span>P95: {formatCount(p95)}</span>
          </p>
        )}
        {cap !== undefined && (
          <p {...marker(cap, 'cap warn')}>
            <span>
              {isShared ? 'Cap' : 'Commonest cap'}: {formatCount(cap)} {!isCapInRange && '→'}
            </span>
          </p>
        )}
      </div>
      <figcaption class="actions">
        <span>Turns in a run</span>
        {Object.entries(OUTCOMES).map(([outcome, title]) => (
          <span key={outcome} class={`legend ${outcome}`}>
            {title}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
