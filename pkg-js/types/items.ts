import type { ProviderData } from './aliases.js';

type Part = { providerData?: ProviderData };
type Item = Part & { id?: string };
type Status = 'in_progress' | 'completed' | 'incomplete';

export type InputText = Part & { type: 'input_text'; text: string };
/** `image` is a URL, a data URL or an uploaded file. */
export type InputImage = Part & { type: 'input_image'; image?: string | { id: string }; detail?: string };
export type InputFile = Part & {
  type: 'input_file';
  file?: string | { id: string } | { url: string };
  filename?: string;
};
export type InputPart = InputText | InputImage | InputFile;
export type AudioContent = Part & {
  type: 'audio';
  audio: string | { id: string };
  format?: string | null;
  transcript?: string | null;
};
export type OutputText = Part & { type: 'output_text'; text: string };
export type Refusal = Part & { type: 'refusal'; refusal: string };
export type UserContent = InputPart | AudioContent;
export type AssistantContent = OutputText | Refusal | AudioContent | (Part & { type: 'image'; image: string });

export type ToolOutputText = Part & { type: 'text'; text: string };
export type ToolOutputImage = Part & {
  type: 'image';
  image?: string | { data: string | Uint8Array; mediaType?: string } | { url: string } | { fileId: string };
  detail?: string;
};
export type ToolOutputFileContent = Part & {
  type: 'file';
  file:
    | string
    | { data: string | Uint8Array; mediaType: string; filename: string }
    | { url: string; filename?: string }
    | { id: string; filename?: string };
};
/** What a tool returns to show the model more than text. */
export type ToolCallOutputContent = ToolOutputText | ToolOutputImage | ToolOutputFileContent;
export type ToolCallStructuredOutput = InputPart;

export type SystemMessageItem = Item & { type?: 'message'; role: 'system'; content: string };
export type UserMessageItem = Item & { type?: 'message'; role: 'user'; content: string | UserContent[] };
export type AssistantMessageItem = Item & {
  type?: 'message';
  role: 'assistant';
  phase?: 'commentary' | 'final_answer';
  status: Status;
  content: AssistantContent[];
};
export type FunctionCallItem = Item & {
  type: 'function_call';
  callId: string;
  name: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
  status?: Status;
};
export type FunctionCallResultItem = Item & {
  type: 'function_call_result';
  callId: string;
  name: string;
  status: Status;
  output: string | ToolCallOutputContent | InputPart[];
};
/** A call that the provider ran on its own servers. */
export type HostedToolCallItem = Item & {
  type: 'hosted_tool_call';
  name: string;
  arguments?: string;
  status?: string;
  output?: string;
};
export type ReasoningItem = Item & {
  type: 'reasoning';
  content: InputText[];
  rawContent?: (Part & { type: 'reasoning_text'; text: string })[];
};
export type CompactionItem = Item & { type: 'compaction'; encrypted_content: string; created_by?: string };
export type UnknownItem = Item & { type: 'unknown' };
export type ToolCallItem = FunctionCallItem | HostedToolCallItem;

/** What a model can reply with. */
export type OutputModelItem =
  AssistantMessageItem | ToolCallItem | FunctionCallResultItem | ReasoningItem | CompactionItem | UnknownItem;

/** One entry of a conversation. A run's `history` is a list of these, and is valid as the next input. */
export type AgentInputItem = SystemMessageItem | UserMessageItem | OutputModelItem;
export type AgentOutputItem = AgentInputItem;
