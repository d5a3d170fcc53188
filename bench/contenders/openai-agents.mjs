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
export const resumption = (task) => api.resumption({ ...kit, RunState }, task);
