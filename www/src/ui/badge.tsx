import type { RunStep } from 'flyball';

export type Tone = 'neutral' | 'busy' | 'good' | 'warn' | 'bad';

const TONES: Partial<Record<RunStep['status'], Tone>> = {
  ok: 'good',
  completed: 'good',
  running: 'busy',
  error: 'bad',
  not_run: 'neutral',
  aborted: 'neutral',
};

export const toneOf = (status: string): Tone =>
  (Object.hasOwn(TONES, status) && TONES[status as RunStep['status']]) || 'warn';

export function Badge({ status }: { status: string }) {
  return <span class={`badge ${toneOf(status)}`}>{status.replaceAll('_', ' ')}</span>;
}
