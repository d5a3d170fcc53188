import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent, MemorySession, OpenAIChatCompletionsModel, RunState, run, tool } from '@openai/agents';
import OpenAI from 'openai';
import { SERVER } from '../task.mjs';
import * as api from './agents-api.mjs';

const kit = { Agent, tool, run, model: new OpenAIChatCompletionsModel(new OpenAI(SERVER), 'scripted') };

export const toolAgent = (task) => api.toolAgent(kit, task);
export const handoff = (task) => api.handoff(kit, task);
export const nestedAgent = () => api.nestedAgent(kit);
export const approval = (task) => api.approval({ ...kit, RunState }, task);
export const session = (task) => api.session({ ...kit, MemorySession }, task);

export async function resumption(task) {
  // Making this state takes a minute or more, so it is kept until the package is installed again.
  const file = new URL(`../node_modules/@openai/agents/bench-state-${task.turns}.json`, import.meta.url);
  if (!existsSync(file)) writeFileSync(file, await api.savedRun(kit, task));
  return api.resumption({ ...kit, RunState }, task, readFileSync(file, 'utf8'));
}
