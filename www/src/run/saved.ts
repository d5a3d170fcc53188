// Snapshots of runs that are not live.
import type { AgentInputItem, RunInspection } from 'flyball';
import { BLANK, type Message, type Report, type Snapshot } from './snapshot';

export function snapshotOfReport(report: Report): Snapshot {
  const { maxTurns = null, limits = {}, elapsedMs = 0 } = report;
  return { ...BLANK, report, maxTurns, limits, nowMs: elapsedMs };
}

export function snapshotOfInspection(inspection: RunInspection): Snapshot {
  const { report, timeline, history, interruptions, finalOutput } = inspection;
  const messages = history.flatMap(messagesIn);
  return { ...snapshotOfReport(report), steps: timeline, messages, waiting: interruptions, finalOutput };
}

function messagesIn(item: AgentInputItem): Message[] {
  if (!('role' in item)) return [];
  const parts = Array.isArray(item.content) ? item.content : [{ type: 'text', text: item.content }];
  const text = parts.map((part: { type?: string; text?: unknown } | null) => part?.text ?? `[${part?.type}]`).join('');
  const speaker = { user: 'User', system: 'System', assistant: 'Assistant' }[item.role] ?? 'Other';
  return [{ speaker, text, isUser: item.role !== 'assistant' }];
}
