import * as testing from '@openai/agents/testing';
import * as more from './agents-api-width.mjs';
import { kit } from './openai-agents.mjs';

export const scripted = (task) => more.scripted({ ...kit, ...testing }, task);
