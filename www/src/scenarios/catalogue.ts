import { pausedGoal, writerAndCritic } from './flows';
import { healthy, hungTool, runaway } from './orders';
import { approval, reload } from './refunds';
import type { Scenario } from './scenario';
import { costCap, handoffs } from './teams';

/** By the name that a link gives them. */
export const SCENARIOS: Record<string, Scenario> = {
  healthy,
  runaway,
  hung: hungTool,
  handoffs,
  cost: costCap,
  approval,
  reload,
  critic: writerAndCritic,
  goal: pausedGoal,
};
