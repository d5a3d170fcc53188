// Getting a GGUF model into the tab.
import { signal } from '@preact/signals';
import { messageOf } from '../format';
import type { LoadedModel } from './llama';

export type TabModel =
  | { phase: 'none'; fault?: string }
  | { phase: 'downloading'; bytes: number; total?: number; cancel(): void }
  | { phase: 'starting' }
  | ({ phase: 'ready'; name: string } & LoadedModel);

/** A file has to fit in one ArrayBuffer. */
const MAX_BYTES = 2 ** 31;
const TOO_LARGE = 'It is over 2 GB. Choose a smaller quantization.';

export const tabModel = signal<TabModel>({ phase: 'none' });

async function download(url: string, abort: AbortController): Promise<Blob> {
  if (!/^https?:\/\//i.test(url)) throw new Error('The URL must start with https:// or http://.');
  const progress = {
    phase: 'downloading' as const,
    bytes: 0,
    total: undefined as number | undefined,
    cancel: () => abort.abort(),
  };
  tabModel.value = { ...progress };
  const response = await fetch(url, { signal: abort.signal }).catch(() => {
    throw new Error('The server could not be reached, or does not allow this page to read it (CORS).');
  });
  if (!response.ok || !response.body) throw new Error(`The server answered ${response.status}.`);
  progress.total = Number(response.headers.get('content-length')) || undefined;
  if ((progress.total ?? 0) > MAX_BYTES) throw new Error(TOO_LARGE);
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      progress.bytes += chunk.length;
      tabModel.value = { ...progress };
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).blob();
}

export async function loadTabModel(source: File | string): Promise<void> {
  const name = typeof source === 'string' ? source.split(/[?#]/)[0].split('/').pop() || 'model' : source.name;
  const abort = new AbortController();
  try {
    const weights = typeof source === 'string' ? await download(source, abort) : source;
    tabModel.value = { phase: 'starting' };
    if ((await weights.slice(0, 4).text()) !== 'GGUF') throw new Error('It is not a GGUF file.');
    if (weights.size > MAX_BYTES) throw new Error(TOO_LARGE);
    const { loadGguf } = await import('./llama');
    tabModel.value = { phase: 'ready', name, ...(await loadGguf(name, weights)) };
  } catch (error) {
    const fault = abort.signal.aborted ? undefined : `Could not load ${name}. ${messageOf(error)}`;
    abort.abort();
    tabModel.value = { phase: 'none', fault };
  }
}

export async function unloadTabModel(): Promise<void> {
  const loaded = tabModel.value;
  tabModel.value = { phase: 'none' };
  if (loaded.phase === 'ready') await loaded.unload();
}
