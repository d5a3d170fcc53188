import type { ComponentChildren } from 'preact';
import { budgetsOf, shareOf } from './budgets';
import { Conversation } from './conversation';
import { Effects } from './effects';
import { Gauges } from './gauges';
import { type Notice, Outcome } from './outcome';
import { rowsOf } from './rows';
import type { Snapshot } from './snapshot';
import { Timeline } from './timeline';

type Props = {
  snapshot: Snapshot;
  notice?: Notice;
  actions?: ComponentChildren;
  /** Shown beside the timeline: what the tools have changed. */
  world?: ComponentChildren;
};

/** One run, live or saved. */
export function RunView({ snapshot, notice = { headline: '', detail: '' }, actions, world }: Props) {
  const rows = rowsOf(snapshot.steps);
  const budgets = budgetsOf(snapshot, rows);
  const { report, messages } = snapshot;
  return (
    <>
      <div class="panel">
        <Outcome snapshot={snapshot} notice={notice} load={Math.max(...budgets.map(shareOf))}>
          {actions}
        </Outcome>
        <Gauges budgets={budgets} snapshot={snapshot} />
      </div>
      {(!report || messages.length > 0 || rows.length > 0) && (
        <div class="activity">
          <Timeline rows={rows} snapshot={snapshot} />
          <div class="stack">
            {world}
            <Conversation snapshot={snapshot} />
          </div>
        </div>
      )}
      {report?.effects && <Effects effects={report.effects} />}
    </>
  );
}
