import wasmUrl from 'flyball/flyball.wasm?url';
import { messageOf } from './format';

let bytes: ArrayBuffer | undefined;

/** As bytes, since compiling a stream fails on a host that gives the file another media type. */
export async function fetchWasm(signal?: AbortSignal): Promise<ArrayBuffer> {
  try {
    if (bytes) return bytes;
    const response = await fetch(wasmUrl, { signal });
    if (!response.ok) throw new Error(`status ${response.status}`);
    bytes = await response.arrayBuffer();
    return bytes;
  } catch (error) {
    if (signal?.aborted) throw new Error('It was stopped while the loop was still loading.');
    throw new Error(`The loop could not be fetched (${messageOf(error)}). Check the connection, then try again.`);
  }
}
