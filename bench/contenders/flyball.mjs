import { Agent, MemorySession, openaiChat, RunState, run, tool } from 'flyball';
import { SERVER } from '../task.mjs';
import * as api from './agents-api.mjs';

export const kit = { Agent, tool, run, model: openaiChat('scripted', SERVER) };

export const toolAgent = (task) => api.toolAgent(kit, task);
export const handoff = (task) => api.handoff(kit, task);
export const nestedAgent = () => api.nestedAgent(kit);
export const approval = (task) => api.approval({ ...kit, RunState }, task);
export const session = (task) => api.session({ ...kit, MemorySession }, task);
export const resumption = async (task) => api.resumption({ ...kit, RunState }, task, await api.savedRun(kit, task));
