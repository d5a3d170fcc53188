import { generateText, rawTool, streamText } from 'xsai';
import { INSTRUCTIONS, joined, PROMPT, SERVER, TOOL } from '../task.mjs';

export function toolAgent({ schema, execute, turns, stream }) {
  const tools = [rawTool({ ...TOOL, parameters: schema, execute })];
  return async () => {
    const messages = [
      { role: 'system', content: INSTRUCTIONS },
      { role: 'user', content: PROMPT },
    ];
    const options = { ...SERVER, model: 'scripted', messages, tools, maxSteps: turns };
    return stream ? joined(streamText(options).textStream) : (await generateText(options)).text;
  };
}
