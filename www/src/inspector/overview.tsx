import { turnStats } from 'flyball';
import { clip, formatCount, formatShare, formatUsd, plural } from '../format';
import { Badge } from '../ui/badge';
import { Governor } from '../ui/governor';
import { usePages } from '../ui/pager';
import { Panel } from '../ui/panel';
import { Scroller } from '../ui/scroller';
import { Histogram, turnsOf } from './histogram';
import type { SavedRun } from './read-file';

type Props = { runs: SavedRun[]; onOpen(run: SavedRun): void };

/** Many runs at once. */
export function Overview({ runs, onOpen }: Props) {
  const reports = runs.map((run) => run.report);
  const stats = turnStats(reports);
  const { suggestedMaxTurns, fixFirst, costUsd } = stats;
  const figures = {
    Completed: `${formatCount(stats.completed)} of ${formatCount(stats.runs)}`,
    'Mean turns': stats.meanTurns?.toFixed(1),
    'P95 turns': stats.p95Turns,
    'Hit the cap': formatShare(stats.capRate),
    'Tool errors': formatShare(stats.toolErrorRate),
    'P95 cost': costUsd && formatUsd(costUsd.p95),
  };
  const finding = fixFirst
    ? 'fix this first'
    : suggestedMaxTurns
      ? `set maxTurns to ${suggestedMaxTurns}`
      : 'no limit to suggest';
  return (
    <>
      <div class="panel">
        <div class={`outcome ${suggestedMaxTurns ? 'good' : 'warn'}`}>
          <Governor load={0.5} />
          <div role="status">
            <h2>
              {plural(stats.runs, 'run')}: {finding}
            </h2>
            <p>{clip(stats.advice, 2000)}</p>
          </div>
        </div>
        <ul class="gauges" aria-label="Figures">
          {Object.entries(figures).map(([label, figure]) => (
            <li key={label} class="gauge figure">
              <p class="gauge-label">{label}</p>
              <p class="gauge-amount">
                <strong>{figure ?? '–'}</strong>
              </p>
            </li>
          ))}
        </ul>
      </div>
      <Panel title="Histogram of turns">
        <Histogram reports={reports} p95={stats.p95Turns} />
      </Panel>
      <RunTable runs={runs} onOpen={onOpen} />
    </>
  );
}

function RunTable({ runs, onOpen }: Props) {
  const longestFirst = runs.toSorted((a, b) => turnsOf(b.report) - turnsOf(a.report));
  const { shown, pager } = usePages(longestFirst, 25, 'first');
  return (
    <Panel title="Runs, longest first">
      <Scroller label="Table of runs">
        <table>
          <thead>
            <tr>
              <th scope="col">Source</th>
              <th scope="col">Reason</th>
              <th scope="col">Turns</th>
              <th scope="col" class="on-wide">
                Diagnosis
              </th>
            </tr>
          </thead>
          <tbody>
            {shown.map((run, index) => (
              <tr key={index}>
                <td class="source">
                  <button type="button" class="link" onClick={() => onOpen(run)}>
                    {run.name}
                  </button>
                </td>
                <td>
                  <Badge status={clip(run.report.reason, 40)} />
                </td>
                <td>{formatCount(turnsOf(run.report))}</td>
                <td class="quiet loose on-wide">{clip(run.report.diagnosis ?? '', 200)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {pager}
    </Panel>
  );
}
