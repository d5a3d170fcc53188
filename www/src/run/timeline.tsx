import type { RunStep } from 'flyball';
import { useState } from 'preact/hooks';
import { clip, formatCount, formatMs, formatUsd } from '../format';
import { Badge, toneOf } from '../ui/badge';
import { usePages } from '../ui/pager';
import { Panel } from '../ui/panel';
import { Scroller } from '../ui/scroller';
import type { Row } from './rows';
import type { Snapshot } from './snapshot';

const PAGE_ROWS = 60;
const MAX_INDENT = 8;
const KINDS = { model: 'Model call', tool: 'Tool', run: 'Agent' };

type Axis = { from: number; span: number; nowMs: number };

export function Timeline({ rows, snapshot }: { rows: Row[]; snapshot: Snapshot }) {
  const { nowMs, isLive, report } = snapshot;
  const { shown, pager } = usePages(rows, PAGE_ROWS, 'last');
  if (!rows.length) {
    const empty = report?.turns
      ? 'A report has no steps. A saved state has them.'
      : 'Model calls and tools appear here as they happen.';
    return (
      <Panel title="Timeline">
        <p class="empty tall">{empty}</p>
      </Panel>
    );
  }
  const from = shown[0] === rows[0] ? 0 : Math.min(...shown.map(({ step }) => step.startMs));
  const span = Math.max(...shown.map(({ step }) => step.endMs ?? nowMs), from + 1) - from;
  const legend = Object.entries(KINDS).map(([kind, title]) => (
    <span key={kind} class={`legend ${kind}`}>
      {title}
    </span>
  ));
  return (
    <Panel title="Timeline" actions={legend}>
      <div class="axis" aria-hidden="true">
        <div>
          {[0, 0.5, 1].map((share) => (
            <span key={share}>{formatMs(from + span * share)}</span>
          ))}
        </div>
      </div>
      <Scroller label="Steps" follows={isLive}>
        <ol class="timeline">
          {shown.map((row) => (
            <StepRow key={row.step.id} row={row} axis={{ from, span, nowMs }} />
          ))}
        </ol>
      </Scroller>
      {pager}
    </Panel>
  );
}

function StepRow({ row, axis }: { row: Row; axis: Axis }) {
  const { step, indent, turn, isParallel, followsHandoff } = row;
  const [isOpen, setOpen] = useState(false);
  const tookMs = Math.max((step.endMs ?? axis.nowMs) - step.startMs, 0);
  const percent = (ms: number): string => `${(ms / axis.span) * 100}%`;
  const tone = toneOf(step.status);
  return (
    <li class={`step ${step.kind} ${tone}`} style={{ '--indent': Math.min(indent, MAX_INDENT) }}>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <span class="step-label">
            <span class="step-name">{step.kind === 'model' ? `Turn ${turn}` : clip(step.name, 80)}</span>
            {isParallel && <span class="tag">parallel</span>}
            {followsHandoff && <span class="tag">handoff</span>}
            {tone !== 'good' && tone !== 'busy' && <Badge status={step.status} />}
            <span class="step-gist">
              {clip(step.kind === 'model' ? step.name : (step.result ?? step.arguments ?? ''), 120)}
            </span>
          </span>
          <span class="lane">
            <span class="bar" style={{ left: percent(step.startMs - axis.from), width: percent(tookMs) }} />
          </span>
          <span class="step-time">{formatMs(tookMs)}</span>
        </summary>
        {isOpen && <StepFacts step={step} />}
      </details>
    </li>
  );
}

function StepFacts({ step }: { step: RunStep }) {
  const { usage, costUsd } = step;
  const facts = {
    [KINDS[step.kind]]: step.name,
    Status: step.status,
    Started: formatMs(step.startMs),
    Model: step.model,
    Tokens:
      usage &&
      `${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out${usage.estimated ? ' (estimated)' : ''}`,
    Cost: typeof costUsd === 'number' ? formatUsd(costUsd) : undefined,
    Arguments: step.arguments,
    Result: step.result,
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{clip(value, 10_000)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
