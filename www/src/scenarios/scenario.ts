import type { Job } from '../run/job';
import type { BrakeFields } from '../settings/brakes';
import type { Stage } from './stage';

export type Scenario = {
  title: string;
  story: string;
  /** A setting worth changing, and what it shows. */
  tip: string;
  prompt: string;
  preset?: Partial<BrakeFields>;
  flow?: 'loop' | 'goal';
  durable?: boolean;
  hasLedger?: boolean;
  build(stage: Stage, prompt: string): Job;
};
