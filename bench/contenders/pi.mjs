import { Agent } from '@earendil-works/pi-agent-core';
import { streamSimple } from '@earendil-works/pi-ai/api/openai-completions';
import { INSTRUCTIONS, PROMPT, SERVER, toolsOf } from '../task.mjs';

const model = {
  id: 'scripted',
  name: 'scripted',
  api: 'openai-completions',
  provider: 'scripted',
  baseUrl: SERVER.baseURL,
  reasoning: false,
  input: ['text', 'image'],
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  contextWindow: 1_000_000,
  maxTokens: 32_000,
};

export function toolAgent(task) {
  const { schema, execute, prompt = PROMPT, image } = task;
  const images = image && [{ type: 'image', mimeType: 'image/png', data: image.split(',')[1] }];
  const tools = toolsOf(task, (named) => ({
    ...named,
    label: named.name,
    parameters: schema,
    execute: async (_callId, args) => ({ content: [{ type: 'text', text: execute(args) }], details: {} }),
  }));
  return async () => {
    // Its agent holds the conversation, so each run needs its own.
    const agent = new Agent({
      initialState: { systemPrompt: INSTRUCTIONS, model, tools },
      streamFn: streamSimple,
      getApiKey: () => SERVER.apiKey,
    });
    let text = '';
    agent.subscribe(({ assistantMessageEvent: event }) => {
      if (event?.type === 'text_delta') text += event.delta;
    });
    await agent.prompt(prompt, images);
    return agent.state.errorMessage ?? text;
  };
}

/** It has no other way to stream. */
export const events = toolAgent;
