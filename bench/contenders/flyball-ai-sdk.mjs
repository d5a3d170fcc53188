import { aisdk } from 'flyball/ai-sdk';
import * as api from './agents-api.mjs';
import { kit } from './flyball.mjs';

/** The language model does no work of its own, so what is added is the adapter's. */
export function toolAgent(task) {
  const doGenerate = async ({ prompt }) => {
    // The instructions and the prompt, then a call and a result for each turn.
    const turn = (prompt.length - 2) / 2;
    const { tool, deltas } = task.replies[turn];
    const call = { type: 'tool-call', toolCallId: `call_${turn}`, toolName: tool, input: deltas[0] };
    return {
      content: [tool ? call : { type: 'text', text: deltas[0] }],
      finishReason: { unified: tool ? 'tool-calls' : 'stop' },
      usage: { inputTokens: { total: 100 }, outputTokens: { total: 10 } },
      warnings: [],
    };
  };
  const doStream = () => Promise.reject(new Error('This row is not streamed.'));
  const names = { specificationVersion: 'v3', provider: 'scripted', modelId: 'scripted' };
  return api.toolAgent({ ...kit, model: aisdk({ ...names, supportedUrls: {}, doGenerate, doStream }) }, task);
}
