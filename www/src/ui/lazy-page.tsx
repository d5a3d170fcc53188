import { signal } from '@preact/signals';
import type { FunctionComponent } from 'preact';
import { useEffect } from 'preact/hooks';

/** A page whose code is fetched when it is first shown. */
export function lazyPage(load: () => Promise<FunctionComponent>): FunctionComponent {
  const Shown = signal<FunctionComponent>(() => <p class="boot">Loading…</p>);
  async function fetchPage(): Promise<void> {
    Shown.value = await load().catch(() => LoadFailure);
  }
  return () => {
    useEffect(() => void fetchPage(), []);
    return <Shown.value />;
  };
}

function LoadFailure() {
  return (
    <p class="alert bad" role="alert">
      This page could not be loaded. Check the connection, then reload.
    </p>
  );
}
