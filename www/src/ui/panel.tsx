import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';

type Props = { title: string; actions?: ComponentChildren; children: ComponentChildren };

export function Panel({ title, actions, children }: Props) {
  const id = useId();
  return (
    <section class="panel" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}
