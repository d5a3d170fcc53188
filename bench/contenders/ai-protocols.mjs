import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { SERVER } from '../task.mjs';
import * as ai from './ai.mjs';

// It would print a warning about the unknown model's name on every turn.
globalThis.AI_SDK_LOG_WARNINGS = false;

const MODELS = {
  chat: createOpenAI(SERVER).chat,
  responses: createOpenAI(SERVER).responses,
  anthropic: createAnthropic(SERVER),
  gemini: createGoogleGenerativeAI(SERVER),
};

export const toolAgent = (task) => ai.toolAgent(task, MODELS[task.protocol]('scripted'));
