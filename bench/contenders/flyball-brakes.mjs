import { openaiChat } from 'flyball';
import { SERVER } from '../task.mjs';
import * as api from './agents-api.mjs';
import { kit } from './flyball.mjs';

const model = openaiChat('scripted', { ...SERVER, price: { input: 1, output: 4 } });
const limits = {
  totalTurns: 10_000,
  toolCalls: 10_000,
  tokens: 100_000_000,
  costUsd: 1000,
  durationMs: 600_000,
  idleMs: 60_000,
  requestsPerMinute: 10_000,
  depth: 4,
};

// One turn to spare, or the last would be the wrap-up.
export const toolAgent = (task) =>
  api.toolAgent({ ...kit, model }, task, { limits, maxTurns: task.turns + 1, wrapUp: true, loopDetection: 'stop' });
