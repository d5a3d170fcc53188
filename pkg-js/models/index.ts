export {
  OpenAIChatCompletionsModel,
  type OpenAIChatCompletionsModelOptions,
  type OpenAIClient,
  OpenAIResponsesModel,
} from './openai-client.js';
export {
  getDefaultOpenAIClient,
  OpenAIProvider,
  type OpenAIProviderOptions,
  setDefaultOpenAIClient,
} from './openai-provider.js';
export type { Price } from './price.js';
export { anthropic, gemini, type ModelOptions, openaiChat, openaiResponses } from './protocols.js';
export {
  defaultModelProvider,
  getDefaultModel,
  setDefaultModelProvider,
  setDefaultOpenAIKey,
  setOpenAIAPI,
} from './provider.js';
export { endpointOf, type Protocol, type WireModel } from './wire-model.js';
