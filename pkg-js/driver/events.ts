// The loop's events as those of a run's stream.
import { RunAgentUpdatedStreamEvent, RunItemStreamEvent, type RunItemStreamEventName } from '../events.js';
import type { Loose } from '../types/index.js';
import { toModelResponse, toRunItem } from './items.js';
import type { LiveRun } from './live-run.js';
import type { Entry } from './protocol.js';

const EVENT_NAMES: Partial<Record<Entry['kind'], RunItemStreamEventName>> = {
  message: 'message_output_created',
  reasoning: 'reasoning_item_created',
  tool_call: 'tool_called',
  tool_output: 'tool_output',
  handoff_call: 'handoff_requested',
  handoff_output: 'handoff_occurred',
  approval: 'tool_approval_requested',
};

export function hearEvent(run: LiveRun, event: Loose): void {
  const { sink, state } = run;
  const { type } = event;
  if (type === 'started' || type === 'itemId') run.itemId = event.itemId;
  if (type === 'itemId') return;
  if (type === 'reasoning') run.emitRaw({ type: 'reasoning_delta', delta: event.delta });
  else if (type === 'started') run.emitRaw({ type: 'response_started' });
  else if (type === 'agent') sink?.push(new RunAgentUpdatedStreamEvent(state.agents.find(event.agent)));
  else if (type === 'done') {
    const { responseId: id = '', ...response } = toModelResponse(event.response);
    run.emitRaw({ type: 'response_done', response: { id, ...response } as Loose });
  } else if (type === 'item') {
    const item = toRunItem(event.entry, state);
    const name = item.type === 'compaction_item' ? 'compaction_item_created' : EVENT_NAMES[(event.entry as Entry).kind];
    if (name) sink?.push(new RunItemStreamEvent(name, item));
  } else sink?.push(event);
}
