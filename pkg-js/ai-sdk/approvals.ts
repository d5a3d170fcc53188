// A paused run stays on the server. The client gets a random ticket for it, which can be used once, and only to say
// yes or no.
import { RunContext } from '../context.js';
import { Refusal } from '../proxy/incoming.js';
import { RunState } from '../state.js';
import type { Store } from '../stores/store.js';
import type { AnyAgent, Loose } from '../types/index.js';
import type { OpenCall } from './ui-chunks.js';
import type { UIMessage } from './ui-messages.js';

type State = RunState<Loose, AnyAgent>;

export type Answer = { ticket: string; index: number; approved: boolean; reason?: string };

const APPROVAL_ID = /^(\d{13}-[\da-f-]{36})\.(\d{1,6})$/;

const gone = (): Refusal => new Refusal(409, 'This approval is unknown, or has already been answered.');

export function answersIn({ parts }: UIMessage): Answer[] {
  const responded = parts.filter((part) => part.state === 'approval-responded');
  return responded.map(({ approval }) => {
    const [, ticket, index] = (typeof approval?.id === 'string' && APPROVAL_ID.exec(approval.id)) || [];
    if (!ticket) throw gone();
    const reason = typeof approval.reason === 'string' && approval.reason ? approval.reason : undefined;
    return { ticket, index: Number(index), approved: approval.approved === true, reason };
  });
}

export class PausedRuns {
  constructor(
    private readonly store: Store,
    private readonly owner = '',
  ) {}

  private logOf(ticket: string): string {
    return `chat-approval:${ticket}:${this.owner}`;
  }

  async save(state: State, unfinished: OpenCall[]): Promise<string[]> {
    const ticket = `${Date.now()}-${crypto.randomUUID()}`;
    // Each request brings its own context, which may hold secrets or connections.
    const { runContext } = state;
    const { context } = runContext;
    let text: string;
    try {
      runContext.context = undefined;
      text = state.toString();
    } finally {
      runContext.context = context;
    }
    await this.store.append(this.logOf(ticket), 0, `${JSON.stringify(unfinished)}\n${text}`);
    return state.getInterruptions().map((_, index) => `${ticket}.${index}`);
  }

  /** Of any number of requests with one ticket, one gets the state. */
  async take(agent: AnyAgent, answers: Answer[], context: unknown): Promise<{ state: State; unfinished: OpenCall[] }> {
    const { ticket } = answers.at(-1) as Answer;
    const log = this.logOf(ticket);
    const [text] = await this.store.read(log);
    if (!text) throw gone();
    const lineEnd = text.indexOf('\n');
    const unfinished: OpenCall[] = JSON.parse(text.slice(0, lineEnd));
    const runContext = context instanceof RunContext ? context : new RunContext(context);
    const state: State = await RunState.fromStringWithContext(agent, text.slice(lineEnd + 1), runContext);
    const waiting = state.getInterruptions();
    const current = new Map(answers.filter((it) => it.ticket === ticket).map((it) => [waiting[it.index], it]));
    if (current.has(undefined as Loose) || !(await this.store.append(log, 1, 'taken'))) throw gone();
    // An append at index 1 fails on an empty log too, so nothing need be left behind.
    await this.store.delete(log);
    for (const [item, { approved, reason }] of current) {
      if (approved) state.approve(item);
      else state.reject(item, { message: reason && `Tool execution was not approved. The user's reason: ${reason}` });
      const shown = unfinished.find(
        ({ run, callId }) => run === item.runIndex && callId === (item.rawItem as Loose).callId,
      );
      if (shown) shown.denied = !approved;
    }
    return { state, unfinished };
  }
}
