// The two ends of the AI SDK that both kits can stand between: a language model, and the client of `useChat`.
import { PROMPT } from '../task.mjs';

/** It does no work of its own, so the time is the kit's. */
export function scriptedLanguageModel(task) {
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
  return { ...names, supportedUrls: {}, doGenerate, doStream };
}

/** Posts the task's `items` and the prompt to `handle`, and gives the text that was streamed back. */
export function chatClient({ items = [] }, handle) {
  const messages = [...items, { role: 'user', content: PROMPT }].map(({ role, content }, id) => {
    return { id: `${id}`, role, parts: [{ type: 'text', text: content[0].text ?? content }] };
  });
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ messages }) };
  return async () => {
    const sent = await (await handle(new Request('http://127.0.0.1/chat', init))).text();
    const chunks = sent.match(/(?<=^data: )\{.*/gm).map((line) => JSON.parse(line));
    return chunks.map((chunk) => (chunk.type === 'text-delta' ? chunk.delta : '')).join('');
  };
}
