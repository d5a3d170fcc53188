import { useState } from 'preact/hooks';
import { formatCount } from '../format';

/** Shows a long list a page at a time, so that drawing it takes the same time at any length. */
export function usePages<T>(items: T[], size: number, startAt: 'first' | 'last') {
  const [chosen, choose] = useState<number>();
  const last = Math.max(items.length - size, 0);
  const from = Math.min(chosen ?? (startAt === 'last' ? last : 0), last);
  const shown = items.slice(from, from + size);
  // Back at the end, the list follows new items again.
  const go = (to: number): void => choose(to >= last && startAt === 'last' ? undefined : Math.max(to, 0));
  const step = (label: string, to: number, isAtEnd: boolean) => (
    <button type="button" class="small" aria-disabled={isAtEnd} onClick={() => go(to)}>
      {label}
    </button>
  );
  const pager = last > 0 && (
    <div class="pager">
      <span>
        {formatCount(from + 1)}–{formatCount(from + shown.length)} of {formatCount(items.length)}
      </span>
      {step('First', 0, from === 0)}
      {step('Earlier', from - size, from === 0)}
      {step('Later', from + size, from === last)}
      {step('Last', last, from === last)}
    </div>
  );
  return { shown, pager };
}
