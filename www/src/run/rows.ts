// Arranges a run's steps as the rows of a timeline.
import type { RunStep } from 'flyball';

export type Row = {
  step: RunStep;
  /** 0 for the steps of the top run. */
  indent: number;
  /** How many tool calls it is nested in. */
  depth: number;
  /** A model call's number within its run. */
  turn: number;
  isParallel: boolean;
  followsHandoff: boolean;
};

const overlap = (a: RunStep, b: RunStep | undefined): boolean =>
  b?.kind === a.kind && a.startMs < (b.endMs ?? Infinity) && b.startMs < (a.endMs ?? Infinity);

/** Each step is followed by the steps under it. The top run has no row. */
export function rowsOf(steps: RunStep[]): Row[] {
  const children = new Map<string | null, RunStep[]>();
  for (const step of steps) {
    if (!children.has(step.parentId)) children.set(step.parentId, []);
    children.get(step.parentId)?.push(step);
  }
  const rows: Row[] = [];
  function addUnder(parent: RunStep, indent: number, depth: number): void {
    const siblings = children.get(parent.id) ?? [];
    let [turn, agent] = [0, ''];
    for (const [index, step] of siblings.entries()) {
      const followsHandoff = step.kind === 'model' && turn > 0 && step.name !== agent;
      if (step.kind === 'model') [turn, agent] = [turn + 1, step.name];
      const isParallel = overlap(step, siblings[index - 1]) || overlap(step, siblings[index + 1]);
      rows.push({ step, indent, depth, turn, isParallel, followsHandoff });
      addUnder(step, indent + 1, depth + Number(step.kind === 'tool'));
    }
  }
  for (const top of children.get(null) ?? []) addUnder(top, 0, 0);
  return rows;
}
