import type { BudgetWarning, RunReport, RunStep } from 'flyball';
import type { Limits } from '../settings/brakes';

/** A report as a log may keep it, with members left out. */
export type Report = Pick<RunReport, 'reason' | 'turns'> & Partial<RunReport>;

export type Message = { speaker: string; text: string; isUser?: boolean };

/** All that is drawn of a run, live or from a file. */
export type Snapshot = {
  steps: RunStep[];
  messages: Message[];
  warnings: BudgetWarning[];
  maxTurns: number | null;
  limits: Limits;
  /** The run's own clock. */
  nowMs: number;
  /** Since the last sign of life. */
  idleMs: number;
  isLive: boolean;
  /** Calls that wait for an approval. */
  waiting: { tool: string; arguments: string }[];
  report?: Report;
  finalOutput?: string;
  /** What was thrown, as a program would catch it. */
  thrown?: { name: string; message: string };
};

export const BLANK: Snapshot = {
  steps: [],
  messages: [],
  warnings: [],
  maxTurns: null,
  limits: {},
  nowMs: 0,
  idleMs: 0,
  isLive: false,
  waiting: [],
};
