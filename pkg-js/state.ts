import { isInstance } from './brand.js';
import { RunContext } from './context.js';
import { AgentDirectory } from './driver/directory.js';
import { toApprovalItem, toModelResponse, toRunItem, toUsage } from './driver/items.js';
import { type ItemsView, Part, type ResponseView, type Restored, type Summary } from './driver/protocol.js';
import { Records } from './driver/records.js';
import { UserError } from './errors.js';
import type { InputGuardrailResult, OutputGuardrailResult } from './guardrail.js';
import type { RunItem, RunToolApprovalItem } from './items.js';
import { checkOptions, checkValue, either, isRecord, listOf, oneOf, STRING } from './options.js';
import type { RunReport, RunStep } from './report.js';
import type { Store } from './stores/store.js';
import type { ToolInputGuardrailResult, ToolOutputGuardrailResult } from './tool-guardrail.js';
import type { AgentInputItem, AgentOutputItem, AnyAgent, Loose, ModelResponse } from './types/index.js';
import type { Usage } from './usage.js';
import { loadModules } from './wasm/index.js';

const FORMAT = 'flyball.state';

type GuardrailResults = {
  input: InputGuardrailResult[];
  output: OutputGuardrailResult[];
  tool_input: ToolInputGuardrailResult[];
  tool_output: ToolOutputGuardrailResult[];
};

/**
 * All that is needed to go on with a run: pass it as the input of `run`, which updates it in place.
 * It is plain data, and holds no key.
 */
export class RunState<TContext, TAgent extends AnyAgent> {
  static flyballClass = 'RunState';
  static [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: `this` is the subclass on the right of `instanceof`.
    return isInstance(this, value);
  }

  /** Input for the next resumption. */
  pendingInput: AgentInputItem[] = [];
  /** @internal This run's place in `records`, which hold its whole tree. */
  index = 0;
  /** @internal */
  guardrailResults: GuardrailResults = { input: [], output: [], tool_input: [], tool_output: [] };
  /** @internal What tools returned in this process, by call. The records have only the text. */
  outputs = new Map<number, unknown>();
  /** @internal Saves replaying the records just for `lastAgent`. */
  agentAtExit?: string;
  /** @internal */
  isRunning = false;
  /** @internal The store that it last ran with, so that resuming it cannot bypass the journal. */
  durable?: () => { store: Store; runId: string };

  /** @internal */
  constructor(
    /** @internal */ public records: Records,
    /** @internal */ public agents: AgentDirectory,
    public runContext: RunContext<TContext>,
  ) {}

  /** Reads what `toString` wrote. `agent` is the one that the run was started with. */
  static async fromString<TContext, TAgent extends AnyAgent>(
    agent: TAgent,
    text: string,
  ): Promise<RunState<TContext, TAgent>> {
    checkValue('RunState.fromString', 'agent', agent, [
      (it) => (it as Loose)?.asTool,
      'the Agent that started the run',
    ]);
    const state = await readState(text, new AgentDirectory(agent));
    if (!state.summary.isFlow) state.agents.get(state.summary.agent);
    return state as Loose;
  }

  /** As `fromString`, with a context of the caller's in place of the saved one. Approvals are kept. */
  static async fromStringWithContext<TContext, TAgent extends AnyAgent>(
    agent: TAgent,
    text: string,
    context: RunContext<TContext>,
    options: { contextStrategy?: 'merge' | 'replace' } = {},
  ): Promise<RunState<TContext, TAgent>> {
    checkOptions('RunState.fromStringWithContext', options, { contextStrategy: oneOf('merge', 'replace') });
    checkValue('RunState.fromStringWithContext', 'context', context, [
      (it) => it instanceof RunContext,
      'a RunContext',
    ]);
    const state = await RunState.fromString<TContext, TAgent>(agent, text);
    if (options.contextStrategy !== 'replace') context.decisions.unshift(...state.runContext.decisions);
    if (!context.usage.requests) context.usage.add(state.usage);
    state.runContext = context;
    return state;
  }

  /** @internal */
  get summary(): Summary {
    return this.records.view(this.index, Part.summary);
  }

  private get items(): ItemsView {
    return this.records.view(this.index, Part.items);
  }

  get input(): string | AgentInputItem[] {
    return this.items.plainInput ?? this.items.input;
  }

  /** The input and all that followed, with a result for every call. */
  get history(): AgentInputItem[] {
    const view = this.items;
    view.history ??= [
      ...view.input,
      ...view.entries.filter((entry) => entry.inHistory).map((entry) => entry.item),
      ...view.paused,
    ];
    return view.history;
  }

  /** @internal */
  get output(): AgentOutputItem[] {
    return this.items.entries.filter((entry) => entry.inHistory && entry.kind !== 'input').map((entry) => entry.item);
  }

  /** @internal */
  get newItems(): RunItem[] {
    const view = this.items;
    view.runItems ??= view.entries.map((entry) => toRunItem(entry, this));
    return view.runItems;
  }

  /** @internal */
  get rawResponses(): ModelResponse[] {
    return this.records.view<ResponseView[]>(this.index, Part.responses).map(toModelResponse);
  }

  get usage(): Usage {
    return this.runContext.usage;
  }

  get currentAgent(): TAgent {
    return this.agents.find((!this.isRunning && this.agentAtExit) || this.summary.agent) as TAgent;
  }

  /** The report of the latest stop. */
  get report(): RunReport {
    return this.records.view(this.index, Part.report);
  }

  /** The runs, model calls and tool calls of the whole tree, in the order that they began. */
  get timeline(): RunStep[] {
    return this.records.view(this.index, Part.timeline);
  }

  /** The calls that wait for an approval, at any depth. */
  getInterruptions(): RunToolApprovalItem[] {
    const { summary } = this;
    summary.approvals ??= summary.interruptions.map(({ item, run, path }) =>
      toApprovalItem(item, this.agents.follow(path), run),
    );
    return summary.approvals;
  }

  approve(item: RunToolApprovalItem, options?: { alwaysApprove?: boolean }): void {
    this.runContext.approveTool(item, options);
  }

  reject(item: RunToolApprovalItem, options?: { alwaysReject?: boolean; message?: string }): void {
    this.runContext.rejectTool(item, options);
  }

  /** Adds input for the model to read when the run goes on. */
  addInput(input: string | AgentInputItem[]): void {
    checkValue('addInput', 'input', input, either(STRING, listOf('history items', Boolean)));
    const items = typeof input === 'string' ? [{ type: 'message', role: 'user', content: input } as const] : input;
    this.pendingInput = [...this.pendingInput, ...items];
  }

  clearPendingInput(): void {
    this.pendingInput = [];
  }

  toJSON(): Record<string, unknown> {
    return JSON.parse(this.toString());
  }

  /** The state as JSON, with the run's `context`. */
  toString(): string {
    const { records, index: run, pendingInput, guardrailResults } = this;
    const { context, decisions } = this.runContext;
    let head: string;
    try {
      const version = records.version;
      head = JSON.stringify({ format: FORMAT, version, run, context, decisions, pendingInput, guardrailResults });
    } catch (cause) {
      const cure = 'Give it a toJSON method that leaves out what cannot be saved.';
      throw new UserError(`The run's context cannot be saved as JSON (${cause}). ${cure}`, undefined, cause);
    }
    return `${head.slice(0, -1)},"records":[${records.text()}]}`;
  }
}

/** @internal */
export async function readState(text: string, agents: AgentDirectory): Promise<RunState<Loose, AnyAgent>> {
  checkValue('RunState.fromString', 'text', text, STRING);
  const refuse = (fault: string): UserError =>
    new UserError(`This is not a saved flyball state: ${fault}. Pass the whole text that state.toString() gave.`);
  let saved: Loose;
  let recordText: string;
  try {
    saved = JSON.parse(text.trim());
    recordText = Array.isArray(saved?.records) ? JSON.stringify(saved.records).slice(1, -1) : '';
  } catch {
    throw refuse('it is not complete JSON');
  }
  if (saved?.format !== FORMAT) {
    throw refuse(saved?.$schemaVersion ? 'it was saved by @openai/agents' : `it has no "format": "${FORMAT}"`);
  }
  await loadModules();
  const state = new RunState(new Records(saved.version, [recordText]), agents, new RunContext(saved.context));
  state.index = Number.isSafeInteger(saved.run) ? saved.run : -1;
  for (const request of state.records.view<Restored>(state.index, Part.restored).requests)
    state.usage.add(toUsage(request));
  const lists = [
    saved.decisions,
    saved.pendingInput,
    ...Object.keys(state.guardrailResults).map((key) => saved.guardrailResults?.[key]),
  ];
  if (!lists.every((list) => Array.isArray(list) && list.every(isRecord))) throw refuse('one of its lists is damaged');
  state.runContext.decisions = saved.decisions;
  state.pendingInput = saved.pendingInput;
  state.guardrailResults = saved.guardrailResults;
  return state;
}
