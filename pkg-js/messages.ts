import type {
  AssistantContent,
  AssistantMessageItem,
  ProviderData,
  SystemMessageItem,
  UserContent,
  UserMessageItem,
} from './types/index.js';

/** A user message, for the input of a run. */
export function user(input: string | UserContent[], providerData?: ProviderData): UserMessageItem {
  const content: UserContent[] = typeof input === 'string' ? [{ type: 'input_text', text: input }] : input;
  return { type: 'message', role: 'user', content, providerData };
}

/** A system message, for the input of a run. */
export function system(content: string, providerData?: ProviderData): SystemMessageItem {
  return { type: 'message', role: 'system', content, providerData };
}

/** An earlier answer of the model, for the input of a run. */
export function assistant(output: string | AssistantContent[], providerData?: ProviderData): AssistantMessageItem {
  const content: AssistantContent[] = typeof output === 'string' ? [{ type: 'output_text', text: output }] : output;
  return { type: 'message', role: 'assistant', content, status: 'completed', providerData };
}
