import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/messages';
import type { Content, GenerationConfig, Tool, ToolConfig } from '@google/genai';
import type { ChatCompletionCreateParams } from 'openai/resources/chat/completions';
import type { ResponseCreateParams } from 'openai/resources/responses/responses';

/** Google's SDK has enums where the wire has their strings. */
type AsJson<T> = T extends string ? `${T}` : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T;

export type Body = {
  chat: ChatCompletionCreateParams;
  responses: ResponseCreateParams;
  anthropic: MessageCreateParams;
  // Google's SDK exports the types of a body's members, but not that of the body.
  gemini: AsJson<{
    contents: Content[];
    systemInstruction?: Content;
    tools?: Tool[];
    toolConfig?: ToolConfig;
    generationConfig?: GenerationConfig;
  }>;
};
