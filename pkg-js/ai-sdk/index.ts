export { type ChatOptions, chatResponse } from './chat.js';
export { type AiSdkLanguageModel, type AiSdkOptions, aisdk } from './model.js';
export type { RunMetadata, UIMessageResponseOptions } from './ui-chunks.js';
export { toUIMessageResponse } from './ui-stream.js';
