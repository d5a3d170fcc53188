// The instant server that every contender talks to, installed as the global `fetch`.
import { follow } from './script.mjs';

const encoder = new TextEncoder();

function streamOf(chunks) {
  let next = 0;
  return new ReadableStream({
    pull: (controller) => (next < chunks.length ? controller.enqueue(chunks[next++]) : controller.close()),
  });
}

export function installFetch(workload) {
  const { headers, answer, takeTraffic } = follow(workload);
  globalThis.fetch = async (_url, { body }) => {
    // What a real `fetch` does with a body: it encodes a string, and copies bytes.
    const reply = answer(typeof body === 'string' ? encoder.encode(body) : new Uint8Array(body));
    return new Response(workload.stream ? streamOf(reply) : reply, { headers });
  };
  return takeTraffic;
}
