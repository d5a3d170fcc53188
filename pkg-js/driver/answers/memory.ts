// A run's session and its store.
import type { RunContext } from '../../context.js';
import { BOOLEAN, checkValue } from '../../options.js';
import type { RunContextAwareSession } from '../../session.js';
import { SAVE_KEY } from '../../stores/save-key.js';
import type { Store } from '../../stores/store.js';
import type { AgentInputItem, Loose } from '../../types/index.js';
import type { LiveRun } from '../live-run.js';
import type { Question } from '../question.js';

/** The run's session, and the last argument for its methods. */
function sessionOf({ settings, context }: LiveRun): [session: RunContextAwareSession, context?: RunContext] {
  const session = settings.session as RunContextAwareSession;
  return session.acceptsRunContext ? [session, context] : [session];
}

export async function sessionLoad(run: LiveRun, added: AgentInputItem[]): Promise<object> {
  const { settings } = run;
  const [session, ...context] = sessionOf(run);
  const items = await session.getItems(undefined, ...context);
  const history = items.map((item) => session.prepareHistoryItemForModelInput?.(item) ?? item);
  if (!settings.sessionInputCallback) return { input: [...history, ...added], unsaved: added };
  // An item that the callback edits is known by its identity, which only this side sees, and a copy by its text.
  const textsOf = (list: unknown[]): string[] => list.map((item) => JSON.stringify(item));
  const stored = new Set<unknown>([...history, ...textsOf(history)]);
  const input = await settings.sessionInputCallback(history, [...added]);
  const texts = textsOf(input ?? []);
  // New input may repeat an earlier message word for word.
  const lastPlaces = new Map(texts.map((text, at) => [text, at]));
  const own = new Set<unknown>([...added, ...textsOf(added).map((text) => lastPlaces.get(text))]);
  const isNew = (item: AgentInputItem, at: number): boolean =>
    own.has(item) || (!stored.has(item) && (!stored.has(texts[at]) || own.has(at)));
  return { input, unsaved: input?.filter(isNew) };
}

export async function sessionTail(run: LiveRun, { count, number }: Loose): Promise<unknown> {
  const { writing } = run;
  if (writing?.number === number && (await Promise.allSettled([writing?.done]))[0].status === 'fulfilled') return true;
  const [session, ...context] = sessionOf(run);
  return session.getItems(count, ...context);
}

export async function sessionSave(run: LiveRun, { items, key, number }: Loose): Promise<void> {
  if (key) Object.defineProperty(items, SAVE_KEY, { value: key });
  const [session, ...context] = sessionOf(run);
  run.writing = { number, done: session.addItems(items, ...context) };
  await run.writing.done;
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
