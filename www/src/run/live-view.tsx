import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Brakes } from '../settings/brakes';
import type { Notice } from './outcome';
import { RunView } from './run-view';
import type { Session } from './session';
import { BLANK } from './snapshot';

type Props = {
  session: Session;
  /** The gauges show these until there is a run. */
  brakes: Brakes;
  ready: Notice;
  running: Notice;
  whileRunning?: ComponentChildren;
  world?: ComponentChildren;
};

export function LiveView({ session, brakes, ready, running, whileRunning, world }: Props) {
  const snapshot = session.snapshot.value ?? { ...BLANK, maxTurns: brakes.maxTurns, limits: brakes.limits };
  const actions = snapshot.isLive ? whileRunning : <NextSteps session={session} />;
  return <RunView snapshot={snapshot} notice={snapshot.isLive ? running : ready} actions={actions} world={world} />;
}

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function NextSteps({ session }: { session: Session }) {
  const { report, waiting } = session.snapshot.value ?? BLANK;
  const { state, continuation } = session;
  const first = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    // The button that was pressed went away while the run went on, and took the keyboard's place with it.
    if (document.activeElement === document.body) first.current?.focus({ preventScroll: true });
  }, []);
  if (!report || !state) return null;
  return (
    <>
      {waiting.length > 0 && (
        <>
          <button type="button" class="primary" onClick={() => session.decide('approve')}>
            Approve
          </button>
          <button type="button" onClick={() => session.decide('reject')}>
            Reject
          </button>
        </>
      )}
      {continuation && (
        <>
          <button type="button" class="primary" ref={first} onClick={() => session.resume(continuation.brakes)}>
            {continuation.label}
          </button>
          <code class="quiet">{continuation.note}</code>
        </>
      )}
      <span class="actions downloads">
        <button type="button" class="small" onClick={() => download('state.json', state.toString())}>
          Save state
        </button>
        <button type="button" class="small" onClick={() => download('report.json', JSON.stringify(report, null, 2))}>
          Save report
        </button>
      </span>
    </>
  );
}
