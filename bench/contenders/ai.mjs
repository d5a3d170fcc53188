import { createOpenAI } from '@ai-sdk/openai';
import { convertToModelMessages, generateText, isStepCount, jsonSchema, Output, streamText, tool } from 'ai';
import { INSTRUCTIONS, joined, PROMPT, SERVER, toolsOf } from '../task.mjs';
import { chatClient, scriptedLanguageModel } from './ai-sdk-ends.mjs';

export function optionsOf(task, model = createOpenAI(SERVER).chat('scripted')) {
  const { zod, schema, execute, turns, prompt = PROMPT, image } = task;
  const define = ({ name, description }) => [
    name,
    tool({ description, inputSchema: zod ?? jsonSchema(schema), execute }),
  ];
  const content = [
    { type: 'text', text: prompt },
    { type: 'file', mediaType: 'image/png', data: image },
  ];
  return {
    model,
    instructions: INSTRUCTIONS,
    prompt: image ? [{ role: 'user', content }] : prompt,
    tools: Object.fromEntries(toolsOf(task, define)),
    stopWhen: isStepCount(turns),
  };
}

export function toolAgent(task, model) {
  const options = optionsOf(task, model);
  return async () => (task.stream ? joined(streamText(options).textStream) : (await generateText(options)).text);
}

export const freshAgent = (task) => () => toolAgent(task)();

export function events(task) {
  const options = optionsOf(task);
  return () => joined(streamText(options).fullStream, (part) => (part.type === 'text-delta' ? part.text : ''));
}

export function structured(task) {
  const options = { ...optionsOf(task), output: Output.object({ schema: task.zod }) };
  return async () => JSON.stringify((await generateText(options)).output);
}

export const languageModel = (task) => toolAgent(task, scriptedLanguageModel(task));

export function chat(task) {
  const { prompt: _, ...options } = optionsOf(task);
  return chatClient(task, async (request) => {
    const messages = await convertToModelMessages((await request.json()).messages);
    return streamText({ ...options, messages }).toUIMessageStreamResponse();
  });
}
