import {
  Agent,
  MemorySession,
  OpenAIChatCompletionsModel,
  RunState,
  run,
  setTracingDisabled,
  tool,
} from '@openai/agents';
import OpenAI from 'openai';
import { SERVER } from '../task.mjs';
import * as api from './agents-api.mjs';
import * as more from './agents-api-width.mjs';

setTracingDisabled(true);
const client = new OpenAI({ ...SERVER, dangerouslyAllowBrowser: true });
export const kit = { Agent, tool, run, model: new OpenAIChatCompletionsModel(client, 'scripted') };

export const toolAgent = (task) => api.toolAgent(kit, task);
export const handoff = (task) => api.handoff(kit, task);
export const nestedAgent = (task) => api.nestedAgent(kit, task);
export const approval = (task) => api.approval({ ...kit, RunState }, task);
export const session = (task) => api.session({ ...kit, MemorySession }, task);

export async function resumption(task) {
  // Not imported, since this file also runs in a browser.
  const { existsSync, readFileSync, writeFileSync } = process.getBuiltinModule('fs');
  // Making this state takes a minute or more, so it is kept until the package is installed again.
  const file = new URL(`../node_modules/@openai/agents/bench-state-${task.turns}.json`, import.meta.url);
  if (!existsSync(file)) writeFileSync(file, await api.savedRun(kit, task));
  return api.resumption({ ...kit, RunState }, task, readFileSync(file, 'utf8'));
}

export const freshAgent = (task) => () => toolAgent(task)();
export const events = (task) => more.events(kit, task);
export const structured = (task) => more.structured(kit, task);
export const guarded = (task) => more.guarded(kit, task);
export const relay = (task) => more.relay(kit, task);
export const results = (task) => more.results(kit, task);
export const conversation = (task) => more.conversation({ ...kit, MemorySession }, task);
