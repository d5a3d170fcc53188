// A run's session and its store.
import { BOOLEAN, checkValue } from '../../options.js';
import type { Session } from '../../session.js';
import { SAVE_KEY } from '../../stores/save-key.js';
import type { Store } from '../../stores/store.js';
import type { AgentInputItem, Loose } from '../../types/index.js';
import type { LiveRun } from '../live-run.js';
import type { Question } from '../question.js';

export async function sessionLoad({ settings }: LiveRun, added: AgentInputItem[]): Promise<object> {
  const history = await (settings.session as Session).getItems();
  if (!settings.sessionInputCallback) return { input: [...history, ...added], unsaved: added };
  // The callback may hand back copies, so the session's own items are known by their text.
  const stored = new Set(history.map((item) => JSON.stringify(item)));
  const input = await settings.sessionInputCallback(history, [...added]);
  return { input, unsaved: input?.filter((item) => added.includes(item) || !stored.has(JSON.stringify(item))) };
}

export function sessionTail({ settings }: LiveRun, count: number): unknown {
  return (settings.session as Session).getItems(count);
}

export async function sessionSave({ settings }: LiveRun, { items, key }: Loose): Promise<void> {
  if (key) Object.defineProperty(items, SAVE_KEY, { value: key });
  await (settings.session as Session).addItems(items);
}

export async function journalRead({ settings }: LiveRun, _: null, question: Question): Promise<unknown> {
  const entries = await (settings.store as Store).read(`run:${settings.runId}`);
  return question.answerText(entries.map((entry) => `${entry}\n`).join(''));
}

export async function journalAppend({ settings }: LiveRun, { index, entry }: Loose): Promise<boolean> {
  const appended = await (settings.store as Store).append(`run:${settings.runId}`, index, entry);
  checkValue('store.append', 'result', appended, BOOLEAN);
  return appended;
}
