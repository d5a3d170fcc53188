import { Usage } from 'flyball';
import { assistantMessage, functionCall } from 'flyball/testing';
import * as api from './agents-api.mjs';
import { kit } from './flyball.mjs';

export function toolAgent(task) {
  const getResponse = async ({ input }) => {
    // The prompt, then a call and a result for each turn.
    const turn = (input.length - 1) / 2;
    const { tool, deltas } = task.replies[turn];
    const item = tool ? functionCall(tool, deltas[0], { callId: `call_${turn}` }) : assistantMessage(deltas[0]);
    return { output: [item], usage: new Usage({ inputTokens: 100, outputTokens: 10 }) };
  };
  return api.toolAgent({ ...kit, model: { getResponse } }, task);
}
