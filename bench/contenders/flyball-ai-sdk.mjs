import { aisdk, chatResponse } from 'flyball/ai-sdk';
import * as api from './agents-api.mjs';
import { chatClient, scriptedLanguageModel } from './ai-sdk-ends.mjs';
import { kit } from './flyball.mjs';

export const toolAgent = (task) => api.toolAgent({ ...kit, model: aisdk(scriptedLanguageModel(task)) }, task);
export const languageModel = toolAgent;

export function chat(task) {
  const agent = api.clerk(kit, task);
  return chatClient(task, (request) => chatResponse(agent, request, { maxTurns: task.turns }));
}
