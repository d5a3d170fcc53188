// The callbacks of a tool call. The loop names a call by its number.
import { ToolTimeoutError } from '../../errors.js';
import { checkValue, oneOf } from '../../options.js';
import { type Parsed, parseText } from '../../schema/index.js';
import { invalidToolInput, NOT_RUN, partsOf, type ToolParts } from '../../tool.js';
import { toText } from '../../tool-output.js';
import type { AnyFunctionTool, FunctionCallItem, Loose, ToolCallDetails } from '../../types/index.js';
import { toRunItem } from '../items.js';
import { LINK } from '../link.js';
import type { LiveRun } from '../live-run.js';
import type { Offer } from '../offer.js';
import { type Entry, Send } from '../protocol.js';
import { ANSWERED, type Question } from '../question.js';
import { observed } from './observed.js';
import { deliver } from './results.js';

export type OpenCall = {
  tool: AnyFunctionTool;
  parts: ToolParts;
  toolCall: FunctionCallItem;
  args?: unknown;
  details?: ToolCallDetails;
};

export function callOf(run: LiveRun, call: number): OpenCall {
  return run.calls.get(call) as OpenCall;
}

export function parseArguments(run: LiveRun, { call, tool: index, item }: Loose): unknown {
  const tool = (run.offer as Offer).tools[index];
  const toolCall = JSON.parse(item);
  const open: OpenCall = { tool, parts: partsOf(tool), toolCall, args: undefined, details: undefined };
  run.calls.set(call, open);
  const parsed = open.parts.parse(JSON.parse(toolCall.arguments));
  return 'then' in parsed ? parsed.then((late) => takeArguments(run, open, late)) : takeArguments(run, open, parsed);
}

function takeArguments(run: LiveRun, open: OpenCall, parsed: Parsed): object | null {
  const { tool, toolCall } = open;
  if (parsed.ok) {
    open.args = parsed.value;
    return null;
  }
  // Without an `errorFunction` to take an error, the model just reads the reason.
  if (tool.errorFunction === undefined) return { reason: parsed.reason };
  const error = invalidToolInput(parsed, run.context, toolCall.arguments, { toolCall });
  return { reason: parsed.reason, cause: run.tree.keep(error) };
}

/** The arguments of an open `call`, or an earlier call's `text`, as the tool gets them. */
export async function asParsed(run: LiveRun, { call, tool, text }: Loose, question: Question): Promise<unknown> {
  const parsed: Loose = text && (await parseText(text, partsOf((run.offer as Offer).tools[tool]).parse));
  return question.end(Send.json, JSON.stringify(parsed ? parsed.value : callOf(run, call).args, refuseLossy));
}

/** JSON writes any two sets alike, and so it does functions, infinities, and objects that hide what they hold. */
function refuseLossy(this: Loose, key: string, written: unknown): unknown {
  const value = this[key];
  if (typeof value === 'bigint') return { bigint: String(value) };
  const isPlain = Number.isFinite(value ?? 0) || [Object, Array, String, Boolean].includes(value.constructor);
  if (value instanceof Date || (isPlain && written === value)) return written;
  throw new TypeError();
}

export async function needsApproval(run: LiveRun, { call }: Loose): Promise<boolean> {
  const { parts, args, toolCall } = callOf(run, call);
  return Boolean(await (parts.approval as Loose)(run.context, args, toolCall.callId));
}

export async function toolGuardrail(run: LiveRun, { call, detail: { side, index } }: Loose): Promise<object> {
  const { tool, toolCall } = callOf(run, call);
  const { outputs, guardrailResults } = run.state;
  const isInput = side === 'input';
  const guardrail: Loose = (isInput ? tool.inputGuardrails : tool.outputGuardrails)?.[index];
  const data = { context: run.context, agent: run.agent, toolCall, ...(!isInput && { output: outputs.get(call) }) };
  // Until a guardrail has passed it, the raw result is not for `newItems` either.
  outputs.delete(call);
  const output = await guardrail.run(data);
  const behavior = output?.behavior ?? { type: 'allow' };
  const { name } = guardrail;
  checkValue(`Guardrail '${name}'`, 'behavior.type', behavior.type, oneOf('allow', 'rejectContent', 'throwException'));
  if (!isInput && behavior.type === 'allow') outputs.set(call, data.output);
  const type = isInput ? 'tool_input' : 'tool_output';
  const result: Loose = { guardrail: { type, name }, output: { ...output, behavior } };
  guardrailResults[type].push(result);
  return { type: behavior.type, message: behavior.message, name, result: run.tree.keep(result) };
}

// One getter for all, so that every `details` has the same shape. It is an own property, so that a spread copies it.
const LAZY_SIGNAL = {
  enumerable: true,
  configurable: true,
  get(this: Loose): AbortSignal {
    return this[LINK].signal;
  },
};

function timeoutError({ data: { toolName, timeoutMs } }: Question): ToolTimeoutError {
  return new ToolTimeoutError({ toolName, timeoutMs });
}

function detailsOf({ tool, toolCall }: OpenCall, question: Question): ToolCallDetails {
  question.data.toolName = tool.name;
  question.timeoutReason = timeoutError;
  const details: Loose = { toolCall, idempotencyKey: question.data.key };
  details[LINK] = question;
  return Object.defineProperty(details, 'signal', LAZY_SIGNAL);
}

export function execute(run: LiveRun, { call }: Loose, question: Question): typeof ANSWERED {
  const open = callOf(run, call);
  open.details = detailsOf(open, question);
  return observed(question, invoke, call);
}

async function invoke(question: Question): Promise<void> {
  const { run } = question;
  try {
    run.tree.send(Send.starting, question.id);
    if (question.isCancelled) return;
    const { parts, args, details } = callOf(run, question.data.call);
    const result: Loose = parts.execute(args, run.context, details as ToolCallDetails);
    // A result that is there is taken at once, before a sibling can end the run. The last waits for whoever watches.
    const isReady = typeof result?.then !== 'function' && (run.isUnwatched || run.tree.openQuestions > 1);
    deliver(question, isReady ? result : await result);
  } catch (error) {
    question.fail(error);
  }
}

/** False if the call surely did not act, null if that cannot be told, or else its result. */
export async function reconcile(run: LiveRun, data: Loose, question: Question): Promise<unknown> {
  question.data = data;
  const open = callOf(run, data.call);
  const found = await open.tool.reconcile?.(open.args as never, detailsOf(open, question));
  if (found === NOT_RUN) return false;
  // `false` is what a look-up such as `ledger.has(order)` gives for nothing found, so it is no result.
  if (found === undefined || found === null || found === false) return null;
  deliver(question, found);
  return ANSWERED;
}

export async function toolErrorText(run: LiveRun, { call, detail, room }: Loose, question: Question): Promise<unknown> {
  const { parts, details, toolCall } = callOf(run, call);
  const worded = await parts.errorFunction?.(run.context, run.tree.thrown[detail], (details ?? { toolCall }) as Loose);
  return question.answerText(toText(worded), room);
}

export async function toolTimeoutText(
  run: LiveRun,
  { call, detail: timeoutMs, room }: Loose,
  question: Question,
): Promise<unknown> {
  const { tool, details } = callOf(run, call);
  const error = new ToolTimeoutError({ toolName: tool.name, timeoutMs });
  return question.answerText(toText(await tool.timeoutErrorFunction?.(run.context, error, details as Loose)), room);
}

export function formatError(run: LiveRun, { kind, item, message: defaultMessage }: Loose): unknown {
  const { name: toolName, callId } = item;
  const runContext = run.context;
  return run.settings.toolErrorFormatter?.({
    kind,
    toolType: 'function',
    toolName,
    callId,
    defaultMessage,
    runContext,
  });
}

/** The text of the final output, or null to ask the model again. */
export async function toolUse(run: LiveRun, entries: Entry[]): Promise<string | null> {
  const results = entries.map((entry) => {
    const runItem: Loose = toRunItem(entry, run.state);
    const tool = run.offer?.tools.find(({ name }) => name === entry.item.name);
    return { type: 'function_output', tool, output: runItem.output, runItem };
  });
  const { isFinalOutput, finalOutput } = await (run.agent.toolUseBehavior as Loose)(run.context, results);
  return isFinalOutput ? toText(finalOutput) : null;
}
