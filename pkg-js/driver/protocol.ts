// The shapes that cross the wasm boundary. `src/host` and `src/machine/view.rs` have the other side.
import type { Decision } from '../context.js';
import type { RunItem, RunToolApprovalItem } from '../items.js';
import type { EffectStatus, TokenCounts } from '../report.js';
import type { AgentInputItem, FunctionCallItem, Loose } from '../types/index.js';

export enum Send {
  json = 0,
  text = 1,
  thrown = 2,
  agent = 3,
  abort = 4,
  fail = 5,
  decide = 6,
  textOnly = 7,
  starting = 8,
  tick = 9,
}

export enum Tell {
  opened = 0,
  event = 1,
  restored = 2,
  step = 3,
  warning = 4,
  exit = 5,
}

export enum Part {
  summary = 0,
  items = 1,
  responses = 2,
  timeline = 3,
  report = 4,
  restored = 5,
}

/** Why the loop no longer wants an answer. */
export enum Cancelled {
  done = 0,
  timedOut = 1,
  stopped = 2,
}

export type Target = { url: string; headers: Record<string, string> };

export type Entry = {
  kind:
    | 'input'
    | 'message'
    | 'reasoning'
    | 'tool_call'
    | 'tool_output'
    | 'handoff_call'
    | 'handoff_output'
    | 'approval';
  item: Loose;
  /** An agent's key in its run's `AgentDirectory`. */
  agent: string;
  call: number | null;
  status: EffectStatus | null;
  saved: boolean;
  target: string | null;
  inHistory: boolean;
};

export type RequestCounts = Omit<TokenCounts, 'totalTokens'>;

export type AgentPath = { tool: string | null; arguments: string | null; agent: string }[];

export type Summary = {
  runId: string;
  agent: string;
  isFlow: boolean;
  turns: number;
  maxTurns: number | null;
  output: string | null;
  interruptions: { run: number; item: FunctionCallItem; path: AgentPath }[];
  /** Made from `interruptions` on first use. */
  approvals?: RunToolApprovalItem[];
};

/** What a run's context starts from. */
export type Restored = { requests: TokenCounts[]; decisions: Decision[] };

export type ItemsView = {
  plainInput: string | null;
  input: AgentInputItem[];
  entries: Entry[];
  /** Calls whose agents have acted and wait for an approval, each with a stand-in for its result. */
  paused: AgentInputItem[];
  /** Made from the members above on first use. */
  history?: AgentInputItem[];
  runItems?: RunItem[];
};

export type ResponseView = { output: Loose[]; usage: TokenCounts; responseId: string | null; requestId: string | null };

export type Stop = { kind: string; message: string; cause: number | null; data: Loose };

/** Only `error` is there if the run never got a state. */
export type Exit = {
  run?: number;
  agent?: string;
  output?: string | null;
  error: Stop | null;
  tookUp?: boolean;
  /** The stop went on to the parent run, so the code that started this one must not carry on. */
  passedUp?: boolean;
  /** Absent if the records have it. */
  report?: string;
};
