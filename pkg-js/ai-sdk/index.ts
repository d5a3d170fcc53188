export { type ChatOptions, chatResponse } from './chat.js';
export { type AiSdkLanguageModel, type AiSdkOptions, aisdk } from './model.js';
export { type RunMetadata, toUIMessageResponse, type UIMessageResponseOptions } from './ui-stream.js';
