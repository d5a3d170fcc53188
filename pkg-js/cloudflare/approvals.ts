// Approvals as plain data, which can cross RPC and be sent as a Workflow event.
import type { RunToolApprovalItem } from '../items.js';
import { BOOLEAN, checkOptions, NAME, STRING } from '../options.js';
import type { RunState } from '../state.js';
import type { AnyAgent, Loose } from '../types/index.js';

/** A tool call that waits for a person. `arguments` is the JSON text that the model wrote. */
export type Approval = { id: string; agent: string; tool: string; arguments: string };

/** The answer to the approval with this `id`. The model reads `message` if the call is rejected. */
export type Decision = { id: string; approved: boolean; message?: string };

type State = RunState<Loose, AnyAgent>;

// Two nested runs may be given the same call id, and a decision on one must not reach the other. Nor may it answer a
// later question about the same call, which a flow asks if that has since become a possible repeat.
function idOf({ runIndex, rawItem }: RunToolApprovalItem, state: State): string {
  const { callId } = rawItem as Loose;
  const decided = state.runContext.decisions.filter((it) => it.run === runIndex && it.callId === callId).length;
  return `${runIndex}:${callId}${decided ? `:${decided}` : ''}`;
}

export function approvalsOf(state: State): Approval[] {
  return state.getInterruptions().map((item) => ({
    id: idOf(item, state),
    agent: item.agent.name,
    tool: item.name ?? '',
    arguments: item.arguments ?? '',
  }));
}

export function checkDecision(decision: unknown): asserts decision is Decision {
  checkOptions('A decision', decision as object, { id: NAME, approved: BOOLEAN, message: STRING }, ['id', 'approved']);
}

/** Gives false, and does nothing, if the state does not wait for this decision. */
export function applyDecision(state: State, { id, approved, message }: Decision): boolean {
  const item = state.getInterruptions().find((each) => idOf(each, state) === id);
  if (!item) return false;
  if (approved) state.approve(item);
  else state.reject(item, { message });
  return true;
}
