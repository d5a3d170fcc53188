import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { INSTRUCTIONS, joined, PROMPT, SERVER, TOOL } from '../task.mjs';

export function toolAgent({ zod, schema, execute, turns, stream }, checkpointer) {
  const model = new ChatOpenAI({
    model: 'scripted',
    apiKey: SERVER.apiKey,
    configuration: { baseURL: SERVER.baseURL },
  });
  const tools = [tool(execute, { ...TOOL, schema: zod ?? schema })];
  const agent = createAgent({ model, tools, systemPrompt: INSTRUCTIONS, checkpointer });
  // A turn is two of its steps.
  const recursionLimit = 2 * turns + 1;
  return async () => {
    const input = { messages: [{ role: 'user', content: PROMPT }] };
    const thread = checkpointer && { configurable: { thread_id: 'run' } };
    await checkpointer?.deleteThread('run');
    if (!stream) return (await agent.invoke(input, { recursionLimit, ...thread })).messages.at(-1).content;
    const pieces = await agent.stream(input, { recursionLimit, streamMode: 'messages' });
    return joined(pieces, ([message]) => (message.type === 'ai' ? message.content : ''));
  };
}
