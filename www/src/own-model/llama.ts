// llama.cpp in the tab. This module and its wasm are fetched only when a model is loaded.
import { Wllama } from '@wllama/wllama';
import wasmUrl from '@wllama/wllama/esm/wasm/wllama.wasm?url';
import { openaiChat, type WireModel } from 'flyball';

export type LoadedModel = { model: WireModel; unload(): Promise<void> };

const CONTEXT_TOKENS = 4096;
/** Progress is told, and an abort is heard, between batches. */
const BATCH_TOKENS = 32;
const ignore = (): void => {};

export async function loadGguf(name: string, weights: Blob): Promise<LoadedModel> {
  const logger = { debug: ignore, log: ignore, warn: ignore, error: console.error };
  const llama = new Wllama({ default: new URL(wasmUrl, location.href).href }, { logger, suppressNativeLog: true });
  // Otherwise it fetches a build for older browsers from a CDN.
  llama.setCompat(null);
  try {
    await llama.loadModel([weights], { n_ctx: CONTEXT_TOKENS, n_batch: BATCH_TOKENS, jinja: true });
    // `loadModel` resolves even if llama.cpp refused the file.
    if (!llama.getModelMetadata().hparams.nVocab)
      throw new Error('It is damaged, or of a kind that llama.cpp cannot run.');
  } catch (error) {
    await llama.exit().catch(ignore);
    throw error;
  }
  const fetch = (_url: string, init: RequestInit) => answer(llama, init);
  return { model: openaiChat(name, { baseURL: location.origin, fetch }), unload: () => llama.exit() };
}

/** wllama speaks Chat Completions, so it can stand in for `fetch`, and flyball's own codec does the rest. */
async function answer(llama: Wllama, { body, signal }: RequestInit): Promise<Response> {
  // Without progress, a slow device is silent for so long over the prompt that the call counts as stalled.
  const request = { ...JSON.parse(body as string), abortSignal: signal, return_progress: true };
  const events = new ReadableStream<string>({
    // wllama's iterator would leave a rejection unhandled after an abort, so its callback is used.
    async start(controller) {
      const onData = (chunk: unknown): void => controller.enqueue(`data: ${JSON.stringify(chunk)}\n\n`);
      await llama.createChatCompletion({ ...request, stream: true, onData });
      controller.enqueue('data: [DONE]\n\n');
      controller.close();
    },
  });
  return new Response(events.pipeThrough(new TextEncoderStream()), {
    headers: { 'content-type': 'text/event-stream' },
  });
}
