import type { Handoff } from '../../handoff.js';
import type { RunItem } from '../../items.js';
import { checkValue, listOf } from '../../options.js';
import type { Loose } from '../../types/index.js';
import { toRunItem } from '../items.js';
import type { LiveRun } from '../live-run.js';
import type { Offer } from '../offer.js';
import type { Entry } from '../protocol.js';

const KINDS: Record<string, Entry['kind']> = {
  input_item: 'input',
  message_output_item: 'message',
  reasoning_item: 'reasoning',
  tool_call_output_item: 'tool_output',
  handoff_call_item: 'handoff_call',
  handoff_output_item: 'handoff_output',
  tool_approval_item: 'approval',
};

function handoffAt({ offer }: LiveRun, index: number): Handoff<Loose, Loose> {
  return (offer as Offer).handoffs[index - (offer as Offer).tools.length];
}

export async function handoff(run: LiveRun, { tool, item, invoke }: Loose): Promise<object> {
  const chosen = handoffAt(run, tool);
  // The stop may have come before the arguments were found unfit.
  if (!invoke) await chosen.readArguments?.(item.arguments);
  const target = invoke ? await chosen.onInvokeHandoff(run.context, item.arguments) : chosen.agent;
  return { key: run.state.agents.keyOf(target), name: target.name };
}

/** Finds the item that a filter has copied or edited, so that a session which has it does not get it again. */
function nameOf({ type, rawItem }: Loose): string {
  return type + (rawItem.callId ?? rawItem.id ?? JSON.stringify(rawItem.content));
}

export async function handoffFilter(run: LiveRun, { tool, to, input, entries, turnStart }: Loose): Promise<object> {
  const { agents } = run.state;
  const items: RunItem[] = entries.map((entry: Entry) =>
    toRunItem({ ...entry, target: entry.target ?? to }, run.state),
  );
  const origins = new Map<RunItem, Entry>(items.map((item, at) => [item, entries[at]]));
  // Messages with no id may share a name. They are matched from the last, as a filter tends to keep the newest.
  const saved: Record<string, boolean[]> = {};
  for (const [item, entry] of origins) {
    const name = nameOf(item);
    saved[name] ??= [];
    saved[name].push(entry.saved);
  }
  const shown = (from: number, to?: number): RunItem[] =>
    items.slice(from, to).filter((item) => item.type !== 'tool_approval_item');
  const filter = handoffAt(run, tool).inputFilter ?? run.settings.handoffInputFilter;
  const filtered = await filter?.({
    inputHistory: input,
    preHandoffItems: shown(0, turnStart),
    newItems: shown(turnStart),
    runContext: run.context,
  });
  const kept = [filtered?.preHandoffItems, filtered?.newItems].flat() as RunItem[];
  checkValue(
    'inputFilter',
    'preHandoffItems and newItems',
    kept,
    listOf('run items', (item) => item.rawItem),
  );
  const toEntry = (item: Loose): object => ({
    kind: KINDS[item.type] ?? 'tool_call',
    agent: agents.keyOf(item.agent ?? item.sourceAgent ?? run.agent),
    saved: saved[nameOf(item)]?.pop(),
    ...origins.get(item),
    item: item.rawItem,
  });
  return { input: filtered?.inputHistory, entries: kept.reverse().map(toEntry).reverse() };
}
