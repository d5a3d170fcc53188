// The instant server that every contender talks to, installed as the global `fetch`.
import { PROTOCOLS } from './protocols.mjs';

const encoder = new TextEncoder();
const [OPEN, CLOSE] = encoder.encode('~;');

/** Put in a tool's result or a prompt, it asks for reply `index`. The last in a request counts; none means 0. */
export const cue = (index) => `~${index};`;

function lastCue(bytes) {
  const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const start = body.lastIndexOf(OPEN);
  return start < 0 ? 0 : Number(body.latin1Slice(start + 1, body.indexOf(CLOSE, start)));
}

function streamOf(chunks) {
  let next = 0;
  return new ReadableStream({
    pull: (controller) => (next < chunks.length ? controller.enqueue(chunks[next++]) : controller.close()),
  });
}

/** Replies are encoded beforehand. Gives a count of the requests, and the size of the largest. */
export function installFetch({ replies, protocol = 'chat', stream, eventsPerChunk = 1 }) {
  const encoded = replies.map((reply, index) => {
    const { body, events } = PROTOCOLS[protocol](reply, index);
    if (!stream) return encoder.encode(JSON.stringify(body));
    const chunk = (_, at) => encoder.encode(events.slice(at * eventsPerChunk, (at + 1) * eventsPerChunk).join(''));
    return Array.from({ length: Math.ceil(events.length / eventsPerChunk) }, chunk);
  });
  const headers = { 'content-type': stream ? 'text/event-stream' : 'application/json' };
  const traffic = { requests: 0, largest: 0 };
  globalThis.fetch = async (_url, { body }) => {
    // What a real `fetch` does with a body: it encodes a string, and copies bytes.
    const bytes = typeof body === 'string' ? encoder.encode(body) : new Uint8Array(body);
    traffic.requests++;
    traffic.largest = Math.max(traffic.largest, bytes.length);
    const reply = encoded[lastCue(bytes)];
    return new Response(stream ? streamOf(reply) : reply, { headers });
  };
  return traffic;
}
