import { createOpenAI } from '@ai-sdk/openai';
import { generateText, isStepCount, jsonSchema, streamText, tool } from 'ai';
import { INSTRUCTIONS, joined, PROMPT, SERVER, TOOL } from '../task.mjs';

export function toolAgent({ zod, schema, execute, turns, stream }, model = createOpenAI(SERVER).chat('scripted')) {
  const lookup = tool({ description: TOOL.description, inputSchema: zod ?? jsonSchema(schema), execute });
  const options = {
    model,
    instructions: INSTRUCTIONS,
    prompt: PROMPT,
    tools: { lookup },
    stopWhen: isStepCount(turns),
  };
  return async () => (stream ? joined(streamText(options).textStream) : (await generateText(options)).text);
}
