import type { EffectStatus } from './report.js';
import { toText } from './tool-output.js';
import type {
  AgentInputItem,
  AnyAgent,
  AssistantMessageItem,
  CompactionItem,
  FunctionCallItem,
  FunctionCallResultItem,
  ReasoningItem,
  ToolCallItem,
} from './types/index.js';

/** A history item, with the agent whose turn made it. */
abstract class AgentItem<Raw> {
  abstract readonly type: string;

  constructor(
    public rawItem: Raw,
    public agent: AnyAgent,
  ) {}

  toJSON(): object {
    return { type: this.type, rawItem: this.rawItem, agent: this.agent.toJSON() };
  }
}

/** Input that was added to a paused run. */
export class RunInputItem extends AgentItem<AgentInputItem> {
  readonly type = 'input_item';
}

export class RunMessageOutputItem extends AgentItem<AssistantMessageItem> {
  readonly type = 'message_output_item';

  /** The message's text parts, joined. */
  get content(): string {
    return this.rawItem.content.map((part) => (part.type === 'output_text' ? part.text : '')).join('');
  }
}

export class RunToolCallItem extends AgentItem<ToolCallItem> {
  readonly type = 'tool_call_item';

  get toolName(): string | undefined {
    return this.rawItem.name;
  }

  get callId(): string | undefined {
    return (this.rawItem as FunctionCallItem).callId ?? this.rawItem.id;
  }
}

export class RunToolCallOutputItem extends AgentItem<FunctionCallResultItem> {
  readonly type = 'tool_call_output_item';

  /** `output` is the value that the tool returned, before it became text. */
  constructor(
    rawItem: FunctionCallResultItem,
    agent: AnyAgent,
    public output: unknown,
    /** How the call ended. Unless it is `ok`, `output` is what the model was told. */
    public status: EffectStatus = 'ok',
  ) {
    super(rawItem, agent);
  }

  get callId(): string | undefined {
    return this.rawItem.callId;
  }

  override toJSON(): object {
    return { ...super.toJSON(), output: toText(this.output) };
  }
}

export class RunReasoningItem extends AgentItem<ReasoningItem> {
  readonly type = 'reasoning_item';
}

export class RunCompactionItem extends AgentItem<CompactionItem> {
  readonly type = 'compaction_item';
}

export class RunHandoffCallItem extends AgentItem<FunctionCallItem> {
  readonly type = 'handoff_call_item';
}

export class RunHandoffOutputItem {
  readonly type = 'handoff_output_item';

  constructor(
    public rawItem: FunctionCallResultItem,
    public sourceAgent: AnyAgent,
    public targetAgent: AnyAgent,
  ) {}

  toJSON(): object {
    return { ...this, sourceAgent: this.sourceAgent.toJSON(), targetAgent: this.targetAgent.toJSON() };
  }
}

/** A call that waits for `state.approve` or `state.reject`. */
export class RunToolApprovalItem extends AgentItem<ToolCallItem> {
  readonly type = 'tool_approval_item';
  /** @internal Which run of the tree made the call. */
  declare runIndex?: number;

  constructor(
    rawItem: ToolCallItem,
    agent: AnyAgent,
    public toolName: string | undefined = rawItem.name,
  ) {
    super(rawItem, agent);
  }

  get name(): string | undefined {
    return this.toolName;
  }

  /** JSON text, as the model wrote it. */
  get arguments(): string | undefined {
    return this.rawItem.arguments;
  }

  override toJSON(): object {
    return { ...super.toJSON(), toolName: this.toolName };
  }
}

export type RunItem =
  | RunInputItem
  | RunMessageOutputItem
  | RunToolCallItem
  | RunToolCallOutputItem
  | RunReasoningItem
  | RunCompactionItem
  | RunHandoffCallItem
  | RunHandoffOutputItem
  | RunToolApprovalItem;

/** The text of every assistant message in `items`, joined. */
export function extractAllTextOutput(items: RunItem[]): string {
  return items.map((item) => (item.type === 'message_output_item' ? item.content : '')).join('');
}
