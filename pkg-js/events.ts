import type { RunItem } from './items.js';
import type { BudgetWarning } from './report.js';
import type { AnyAgent, StreamEvent } from './types/index.js';

/** A piece of the model's reply, as it arrives. `source` names the protocol. */
export class RunRawModelStreamEvent {
  readonly type = 'raw_model_stream_event';

  constructor(
    public data: StreamEvent,
    public readonly source: string | undefined = undefined,
  ) {}
}

export type RunItemStreamEventName =
  | 'message_output_created'
  | 'handoff_requested'
  | 'handoff_occurred'
  | 'tool_called'
  | 'tool_output'
  | 'reasoning_item_created'
  | 'compaction_item_created'
  | 'tool_approval_requested';

/** The run has a new, complete item. */
export class RunItemStreamEvent {
  readonly type = 'run_item_stream_event';

  constructor(
    public name: RunItemStreamEventName,
    public item: RunItem,
  ) {}
}

/** A handoff gave the run to `agent`. */
export class RunAgentUpdatedStreamEvent {
  readonly type = 'agent_updated_stream_event';

  constructor(public agent: AnyAgent) {}
}

export type RunStreamEvent = RunRawModelStreamEvent | RunItemStreamEvent | RunAgentUpdatedStreamEvent;

/** An event of a run that has `limits`. No other run warns. */
export type LimitedRunStreamEvent = RunStreamEvent | BudgetWarning;
