export {
  type GoalJudge,
  type GoalOptions,
  type GoalProgress,
  type GoalResult,
  type GoalVerdict,
  goal,
} from './goal.js';
export { END, type Graph, type GraphDefinition, type GraphOptions, type GraphStep, graph } from './graph.js';
export { exitLoop, type LoopOptions, type LoopProgress, loop } from './loop.js';
export { flowState } from './start.js';
export type {
  FlowEvent,
  FlowOptions,
  FlowResult,
  FlowState,
  FlowStep,
  FlowStreamEvent,
  StreamedFlowResult,
} from './types.js';
