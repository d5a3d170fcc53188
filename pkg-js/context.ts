import { isInstance } from './brand.js';
import type { RunToolApprovalItem } from './items.js';
import { BOOLEAN, checkOptions, checkValue, type Rule, STRING } from './options.js';
import type { FunctionCallItem, UnknownContext } from './types/index.js';
import { Usage } from './usage.js';

/** A person's answer to one request for approval. `run` says which run of the tree asked. */
export type Decision = {
  run?: number;
  callId: string;
  tool: string;
  agent?: string;
  approved: boolean;
  always: boolean;
  message?: string;
};

const INTERRUPTION: Rule = [
  (item) => typeof (item as { rawItem?: FunctionCallItem } | undefined)?.rawItem?.callId === 'string',
  "one of the run's `interruptions`",
];

/** What every callback of a run receives. */
export class RunContext<TContext = UnknownContext> {
  /** @internal */
  static flyballClass = 'RunContext';
  static [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: `this` is the subclass on the right of `instanceof`.
    return isInstance(this, value);
  }

  /** The run's `context` option. The model never sees it. */
  context: TContext;
  /** What the run has used so far, nested runs included. */
  usage: Usage = new Usage();
  /** In an agent used as a tool with its own `parameters`: the arguments of the call. */
  declare toolInput?: unknown;
  /** @internal */
  decisions: Decision[] = [];
  /** @internal */
  declare onDecision?: (decision: Decision) => void;

  constructor(context: TContext = {} as TContext) {
    this.context = context;
  }

  /** True if approved, false if rejected, undefined if undecided. */
  isToolApproved({ toolName, callId }: { toolName: string; callId: string }): boolean | undefined {
    return this.decisionOn(toolName, callId)?.approved;
  }

  getRejectionMessage(toolName: string, callId: string): string | undefined {
    return this.decisionOn(toolName, callId)?.message;
  }

  /** Lets the call run when the run resumes; with `alwaysApprove`, later calls of that tool too. */
  approveTool(item: RunToolApprovalItem, options: { alwaysApprove?: boolean } = {}): void {
    checkOptions('approve', options, { alwaysApprove: BOOLEAN });
    this.decide(item, true, options.alwaysApprove);
  }

  /** Refuses the call. The model reads `message`, if given, as the result. */
  rejectTool(item: RunToolApprovalItem, options: { alwaysReject?: boolean; message?: string } = {}): void {
    checkOptions('reject', options, { alwaysReject: BOOLEAN, message: STRING });
    this.decide(item, false, options.alwaysReject, options.message);
  }

  toJSON(): { context: TContext; usage: Usage; toolInput?: unknown } {
    return { context: this.context, usage: this.usage, toolInput: this.toolInput };
  }

  private decisionOn(tool: string, callId: string): Decision | undefined {
    return this.decisions.findLast((made) => made.tool === tool && (made.always || made.callId === callId));
  }

  private decide(item: RunToolApprovalItem, approved: boolean, always = false, message?: string): void {
    checkValue(approved ? 'approve' : 'reject', 'item', item, INTERRUPTION);
    const { callId, name } = item.rawItem as FunctionCallItem;
    const decision = { run: item.runIndex, callId, tool: name, agent: item.agent?.name, approved, always, message };
    this.decisions.push(decision);
    this.onDecision?.(decision);
  }
}
