import { useComputed } from '@preact/signals';
import type { Session } from './session';

type Props = { session: Session; obstacle?: string; onRun(): void };

/** The buttons use `aria-disabled`, since a `disabled` one drops the keyboard's focus. */
export function RunButtons({ session, obstacle, onRun }: Props) {
  const isLive = useComputed(() => session.snapshot.value?.isLive ?? false).value;
  const canRun = !isLive && !obstacle;
  return (
    <div class="run-buttons">
      <button type="button" class="primary" aria-disabled={!canRun} onClick={() => canRun && onRun()}>
        <svg viewBox="0 0 12 12" aria-hidden="true">
          <path d="M2 1l9 5-9 5z" />
        </svg>
        Run
      </button>
      <button type="button" aria-disabled={!isLive} onClick={() => session.stop()}>
        <svg viewBox="0 0 12 12" aria-hidden="true">
          <rect x="1.5" y="1.5" width="9" height="9" rx="1" />
        </svg>
        Stop
      </button>
      {obstacle && <p class="hint">{obstacle}</p>}
    </div>
  );
}
