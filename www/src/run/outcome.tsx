import type { RunReason } from 'flyball';
import type { ComponentChildren } from 'preact';
import { clip, plural } from '../format';
import { type Tone, toneOf } from '../ui/badge';
import { Governor } from '../ui/governor';
import type { Snapshot } from './snapshot';

/** What to say while there is no outcome yet. */
export type Notice = { headline: string; detail: string };

const HEADLINES = new Map<RunReason, string>([
  ['completed', 'Completed'],
  ['interrupted', 'Waiting for approval'],
  ['aborted', 'Stopped: the run was aborted'],
  ['error', 'The run failed'],
  ['paused', 'Paused: the goal is not met yet'],
  ['max_iterations', 'Max iterations reached'],
  ['running', 'Saved before it stopped'],
]);

/** The stops that a run brings on itself. A pause or an abort has no `cause` worth showing. */
const CAUSED: RunReason[] = ['max_turns', 'limit', 'loop'];

function verdictOf({ report, thrown, isLive }: Snapshot, notice: Notice): Notice & { tone: Tone } {
  if (report) {
    const { reason, message, diagnosis = '', turns } = report;
    const headline = HEADLINES.get(reason) ?? message ?? `Stopped: ${reason.replaceAll('_', ' ')}`;
    const detail = reason === 'completed' ? `The run finished in ${plural(turns, 'turn')}.` : diagnosis;
    return { headline, detail: reason === 'error' && thrown ? thrown.message : detail, tone: toneOf(reason) };
  }
  if (thrown) return { headline: 'The run could not start', detail: thrown.message, tone: 'bad' };
  return { ...notice, tone: isLive ? 'busy' : 'neutral' };
}

type Props = { snapshot: Snapshot; notice: Notice; load: number; children?: ComponentChildren };

export function Outcome({ snapshot, notice, load, children }: Props) {
  const { report, thrown, finalOutput, waiting } = snapshot;
  const { headline, detail, tone } = verdictOf(snapshot, notice);
  // A sub-agent that was cut short goes on where it stopped, and its own calls are listed too.
  const agentCalls = new Set(report?.nested?.map(({ callId }) => callId));
  const unknown =
    report?.effects?.filter(({ status, callId }) => status === 'unknown' && !agentCalls.has(callId)).length ?? 0;
  return (
    <div class={`outcome ${tone}`}>
      <Governor load={load} />
      <div role="status">
        <h2>{clip(headline, 300)}</h2>
        {detail !== headline && <p>{clip(detail, 2000)}</p>}
        {unknown > 0 && (
          <p>
            The outcome of {plural(unknown, 'call')} is unknown. Such a call may have acted, so it is not blindly
            repeated.
          </p>
        )}
        {waiting.map((call, index) => (
          <p key={index} class="quote mono">
            {call.tool} {clip(call.arguments, 2000)}
          </p>
        ))}
        {finalOutput && <p class="quote">{clip(finalOutput, 2000)}</p>}
        {report && (
          <p class="as-code">
            <code>reason: '{clip(report.reason, 80)}'</code>
            {report.cause && CAUSED.includes(report.reason) && <code>cause: '{clip(report.cause, 80)}'</code>}
            {thrown && <code>throws {thrown.name}</code>}
          </p>
        )}
      </div>
      <div class="actions">{children}</div>
    </div>
  );
}
