export { anthropic, gemini, type ModelOptions, openaiChat, openaiResponses } from './protocols.js';
export {
  defaultModelProvider,
  getDefaultModel,
  OpenAIProvider,
  type OpenAIProviderOptions,
  setDefaultModelProvider,
  setDefaultOpenAIKey,
  setOpenAIAPI,
} from './provider.js';
export { endpointOf, type Price, type Protocol, type WireModel } from './wire-model.js';
