// A run's events as chunks of the AI SDK's UI message stream protocol, which `useChat` reads.
import { UserError } from '../errors.js';
import type { LimitedRunStreamEvent } from '../events.js';
import type { RunItem, RunToolApprovalItem } from '../items.js';
import type { RunReport } from '../report.js';
import type { StreamedRunResult } from '../result.js';
import { toText } from '../tool-output.js';
import type { FunctionCallItem, Loose } from '../types/index.js';
import { toInput } from './prompt.js';

/** The `metadata` of the assistant's message. */
export type RunMetadata = Pick<RunReport, 'reason' | 'limit' | 'turns' | 'toolCalls'>;

export type UIMessageResponseOptions = {
  /** Gives the text that the client sees for a failure. By default the error is logged, and the client is told no details. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler that only logs has no return statement.
  onError?: (error: unknown) => string | void;
};

export type Result = StreamedRunResult<Loose, Loose, LimitedRunStreamEvent>;

/** A call that the client shows, as `id`, without a result. The run at index `run` of the tree knows it as `callId`. */
export type OpenCall = { id: string; run: number; callId: string; denied?: boolean };

/** The approvals on either side of one response. */
export type Approvals = {
  /** Keeps a paused run, and gives an id for each of its interruptions. */
  save(result: Result, unfinished: OpenCall[]): Promise<string[]>;
  /** The calls that the previous response left without a result. */
  unfinished: OpenCall[];
};

/** The message of such a stop names only the limit, so the client may read it. */
const LIMITS = ['max_turns', 'limit', 'loop', 'recursion_limit'];
const WAS_CUT =
  /\n\[The result was truncated to its first \d+ bytes\. It had \d+ characters\.\]$|^\[An image or file was left out, /;

export class ChunkWriter {
  text = '';
  private block?: 'text' | 'reasoning';
  private blocks = 0;
  private isInStep = false;
  /** The text of the latest step. */
  private said = '';
  private readonly open = new Map<string, OpenCall>();
  private readonly handoffInputs = new Map<string, string>();

  constructor(
    private readonly result: Result,
    private readonly approvals?: Approvals,
  ) {
    for (const call of approvals?.unfinished ?? []) this.open.set(call.id, call);
  }

  send(chunk: object): void {
    this.text += `data: ${JSON.stringify(chunk)}\n\n`;
  }

  hear(event: LimitedRunStreamEvent): void {
    if (event.type === 'run_item_stream_event') this.hearItem(event.item);
    if (event.type !== 'raw_model_stream_event') return;
    const { data } = event;
    if (data.type === 'response_started') this.startStep();
    else if (data.type === 'output_text_delta') this.write('text', data.delta);
    else if (data.type === 'reasoning_delta') this.write('reasoning', data.delta);
  }

  private hearItem(item: RunItem): void {
    if (item.type === 'message_output_item') {
      if (!this.said) this.write('text', item.content);
    } else if (item.type === 'tool_call_item') {
      const call = item.rawItem;
      if (call.type === 'function_call') this.showCall(call.callId, call, this.result.state.index);
    } else if (item.type === 'tool_call_output_item') {
      this.showResult(item.rawItem.callId, item.status, shownOf(item.output, item.rawItem.output));
    } else if (item.type === 'handoff_call_item') {
      this.handoffInputs.set(item.rawItem.callId, item.rawItem.arguments);
    } else if (item.type === 'handoff_output_item') {
      // Shown only once it has happened: a part that is pending keeps the client from sending an approval.
      const { callId, name } = item.rawItem;
      this.showCall(callId, { callId, name, arguments: this.handoffInputs.get(callId) ?? '' }, this.result.state.index);
      this.showResult(callId, 'ok', { agent: item.targetAgent.name });
    }
  }

  private startStep(): void {
    this.endStep();
    this.send({ type: 'start-step' });
    this.isInStep = true;
    this.said = '';
  }

  private endStep(): void {
    this.endBlock();
    if (this.isInStep) this.send({ type: 'finish-step' });
    this.isInStep = false;
  }

  private write(kind: 'text' | 'reasoning', delta: string): void {
    if (!delta) return;
    if (this.block !== kind) {
      this.endBlock();
      this.block = kind;
      this.send({ type: `${kind}-start`, id: String(++this.blocks) });
    }
    if (kind === 'text') this.said += delta;
    this.text += `data: {"type":"${kind}-delta","id":"${this.blocks}","delta":${JSON.stringify(delta)}}\n\n`;
  }

  private endBlock(): void {
    if (this.block) this.send({ type: `${this.block}-end`, id: String(this.blocks) });
    this.block = undefined;
  }

  /** Calls in different runs of a tree may have the same id. */
  private idOf(item: RunToolApprovalItem): string {
    return item.runIndex === this.result.state.index ? callOf(item).callId : `${item.runIndex}_${callOf(item).callId}`;
  }

  private showCall(
    toolCallId: string,
    { callId, name, arguments: text }: Omit<FunctionCallItem, 'type'>,
    run: number,
  ): void {
    this.endBlock();
    this.open.set(toolCallId, { id: toolCallId, callId, run });
    // `providerExecuted` keeps the client from running the tool too, and from sending the result back unasked.
    this.send({
      type: 'tool-input-available',
      toolCallId,
      toolName: name,
      input: toInput(text),
      providerExecuted: true,
    });
  }

  private showResult(toolCallId: string, status: string, output: unknown): void {
    const denied = this.open.get(toolCallId)?.denied;
    // The client fails on a result whose call it does not have, as in a run that was resumed for a new message.
    if (!this.open.delete(toolCallId)) return;
    if (denied) this.send({ type: 'tool-output-denied', toolCallId });
    else if (status === 'ok') this.send({ type: 'tool-output-available', toolCallId, output: toJson(output) });
    else this.send({ type: 'tool-output-error', toolCallId, errorText: toText(output) });
  }

  /** The results that no event brings: those of nested runs, and of a batch that a pause or a stop cut short. */
  private closeCalls(waiting: string[]): void {
    const ids = [...this.open.keys()].filter((id) => !waiting.includes(id));
    if (!ids.length) return;
    const steps = new Map(this.result.state.timeline.map((step) => [`${step.parentId} ${step.callId}`, step]));
    for (const id of ids) {
      const { run, callId } = this.open.get(id) as OpenCall;
      const { id: step, status = 'not_run', result } = steps.get(`run-${run} ${callId}`) ?? {};
      // Behind an approval, a call with no result yet goes on when the run does.
      if (waiting.length && typeof result !== 'string') continue;
      const fate = status === 'not_run' ? 'before this call ran' : 'during this call, which may have acted';
      const returned = this.result.state.outputs.get(Number(step?.slice('tool-'.length)));
      this.showResult(id, status, shownOf(returned, result) ?? result ?? `The run stopped ${fate}.`);
    }
  }

  private get metadata(): RunMetadata {
    const { reason, limit, turns, toolCalls } = this.result.report;
    return { reason, limit, turns, toolCalls };
  }

  async finish(): Promise<void> {
    const { result } = this;
    const waiting = result.cancelled ? [] : result.interruptions;
    this.closeCalls(waiting.map((item) => this.idOf(item)));
    if (waiting.length) await this.askApprovals(waiting);
    // An error handler or a tool gave the answer, so the model never streamed it.
    const { finalOutput } = result;
    if (typeof finalOutput === 'string' && !this.said.endsWith(finalOutput)) {
      this.endBlock();
      this.write('text', finalOutput);
    }
    this.endStep();
    const messageMetadata = this.metadata;
    const { reason } = messageMetadata;
    const finishReason = reason === 'completed' ? 'stop' : reason === 'interrupted' ? 'tool-calls' : 'other';
    this.send({ type: 'finish', finishReason, messageMetadata });
  }

  private async askApprovals(waiting: RunToolApprovalItem[]): Promise<void> {
    if (!this.approvals) {
      throw new UserError(
        'The run waits for an approval. Serve it with chatResponse and a `store`, which keeps it meanwhile.',
      );
    }
    const nested = waiting.filter((item) => !this.open.has(this.idOf(item)));
    // The client sends its answers once the last step has nothing pending, and the calls above these are pending.
    if (nested.length) this.startStep();
    for (const item of nested) this.showCall(this.idOf(item), callOf(item), item.runIndex as number);
    const approvalIds = await this.approvals.save(this.result, [...this.open.values()]);
    waiting.forEach((item, at) => {
      this.send({ type: 'tool-approval-request', toolCallId: this.idOf(item), approvalId: approvalIds[at] });
    });
  }

  fail(error: unknown, { onError }: UIMessageResponseOptions): void {
    this.closeCalls([]);
    this.endStep();
    const messageMetadata = this.metadata;
    const isLimit = LIMITS.includes(messageMetadata.reason);
    if (!onError && !isLimit) console.error(error);
    const errorText = onError?.(error) || (isLimit && this.result.report.message) || 'The run failed.';
    // The client reads nothing after an error.
    this.send({ type: 'message-metadata', messageMetadata });
    this.send({ type: 'error', errorText });
  }
}

/** The client posts a result back with each later message, so it gets what the model read if the value is not that. */
function shownOf(returned: unknown, told: Loose): unknown {
  const parts: Loose[] = [told ?? []].flat().map((part) => (typeof part === 'string' ? { text: part } : part));
  const hasMedia = parts.some(({ text }) => text === undefined);
  const differs =
    parts.some(({ text }) => WAS_CUT.test(text)) || (hasMedia && toText(returned).includes('[byte array '));
  if (!differs) return returned;
  if (!hasMedia) return parts.map(({ text }) => text).join('');
  return parts.map((part) => ({ ...part, type: part.type.replace('input_', '') }));
}

function callOf(item: RunToolApprovalItem): FunctionCallItem {
  return item.rawItem as FunctionCallItem;
}

/** A tool may return what JSON cannot hold, such as a BigInt or a cycle. */
function toJson(value: unknown): unknown {
  if (typeof value === 'string') return value;
  const text = toText(value ?? null);
  try {
    return typeof value === 'bigint' ? text : JSON.parse(text);
  } catch {
    return text;
  }
}
