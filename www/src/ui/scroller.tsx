import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

type Props = { label: string; follows?: boolean; children: ComponentChildren };

/** A box that scrolls. If it `follows`, it keeps to its end until the user scrolls away from there. */
export function Scroller({ label, follows, children }: Props) {
  const box = useRef<HTMLElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (follows && isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const notePlace = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement): void => {
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 40;
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard can scroll only what has the focus.
    <section tabIndex={0} class="scroller" aria-label={label} ref={box} onScroll={(e) => notePlace(e.currentTarget)}>
      {children}
    </section>
  );
}
