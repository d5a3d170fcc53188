// The loop's JSON as the objects that callers get.
import {
  RunCompactionItem,
  RunHandoffCallItem,
  RunHandoffOutputItem,
  RunInputItem,
  type RunItem,
  RunMessageOutputItem,
  RunReasoningItem,
  RunToolApprovalItem,
  RunToolCallItem,
  RunToolCallOutputItem,
} from '../items.js';
import type { RunState } from '../state.js';
import type { AnyAgent, FunctionCallItem, Loose, ModelResponse } from '../types/index.js';
import { Usage } from '../usage.js';
import type { Entry, RequestCounts, ResponseView } from './protocol.js';

export function toApprovalItem(item: FunctionCallItem, agent: AnyAgent, run: number): RunToolApprovalItem {
  return Object.defineProperty(new RunToolApprovalItem(item, agent), 'runIndex', { value: run });
}

export function toRunItem(
  { kind, item, agent: key, call, target, status }: Entry,
  state: RunState<Loose, AnyAgent>,
): RunItem {
  const agent = state.agents.find(key);
  switch (kind) {
    case 'input':
      return new RunInputItem(item, agent);
    case 'message':
      return new RunMessageOutputItem(item, agent);
    case 'reasoning':
      return new RunReasoningItem(item, agent);
    case 'handoff_call':
      return new RunHandoffCallItem(item, agent);
    case 'handoff_output':
      return new RunHandoffOutputItem(item, agent, state.agents.find(target ?? key));
    case 'approval':
      return toApprovalItem(item, agent, state.index);
    case 'tool_output': {
      const isAtHand = state.outputs.has(call as number);
      const output = isAtHand ? state.outputs.get(call as number) : (item.output.text ?? item.output);
      return new RunToolCallOutputItem(item, agent, output, status ?? undefined);
    }
    default:
      return item.type === 'compaction' ? new RunCompactionItem(item, agent) : new RunToolCallItem(item, agent);
  }
}

export function toUsage({ inputTokens, outputTokens, cachedTokens, reasoningTokens, estimated }: RequestCounts): Usage {
  return new Usage({
    inputTokens,
    outputTokens,
    inputTokensDetails: { cached_tokens: cachedTokens },
    outputTokensDetails: { reasoning_tokens: reasoningTokens },
    estimated,
  });
}

export function toModelResponse({ output, usage, responseId, requestId }: ResponseView): ModelResponse {
  return { output, usage: toUsage(usage), responseId: responseId ?? undefined, requestId: requestId ?? undefined };
}
