import { Agent, MemorySession, openaiChat, RunState, run, tool } from 'flyball';
import { SERVER } from '../task.mjs';
import * as api from './agents-api.mjs';
import * as more from './agents-api-width.mjs';

export const kit = { Agent, tool, run, model: openaiChat('scripted', SERVER) };

export const toolAgent = (task) => api.toolAgent(kit, task);
export const handoff = (task) => api.handoff(kit, task);
export const nestedAgent = (task) => api.nestedAgent(kit, task);
export const approval = (task) => api.approval({ ...kit, RunState }, task);
export const session = (task) => api.session({ ...kit, MemorySession }, task);
export const resumption = async (task) => api.resumption({ ...kit, RunState }, task, await api.savedRun(kit, task));

export const freshAgent = (task) => () => toolAgent(task)();
export const events = (task) => more.events(kit, task);
export const structured = (task) => more.structured(kit, task);
export const guarded = (task) => more.guarded(kit, task);
export const relay = (task) => more.relay(kit, task);
export const results = (task) => more.results(kit, task);
export const conversation = (task) => more.conversation({ ...kit, MemorySession }, task);
