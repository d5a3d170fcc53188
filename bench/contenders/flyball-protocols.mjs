import { anthropic, gemini, openaiChat, openaiResponses } from 'flyball';
import { SERVER } from '../task.mjs';
import * as api from './agents-api.mjs';
import { kit } from './flyball.mjs';

const MODELS = { chat: openaiChat, responses: openaiResponses, anthropic, gemini };

export const toolAgent = (task) => api.toolAgent({ ...kit, model: MODELS[task.protocol]('scripted', SERVER) }, task);
