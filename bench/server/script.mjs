// Picks the scripted reply to each request, and counts the traffic.
import { PROTOCOLS } from './protocols.mjs';

const encoder = new TextEncoder();
const [OPEN, CLOSE] = encoder.encode('~;');

/** Put in a tool's result or a prompt, it asks for reply `index`. The last in a request counts; none means 0. */
export const cue = (index) => `~${index};`;

function lastCue(bytes) {
  // A Buffer searches many times faster, but browsers have none.
  const body = globalThis.Buffer?.from(bytes.buffer, bytes.byteOffset, bytes.length) ?? bytes;
  const start = body.lastIndexOf(OPEN);
  let index = 0;
  for (let at = start + 1; start >= 0 && body[at] !== CLOSE; at++) index = index * 10 + body[at] - 0x30;
  return index;
}

/** Replies are encoded beforehand. `answer` gives bytes, or a list of chunks if it is streamed. */
export function follow({ replies, protocol = 'chat', stream, eventsPerChunk = 1 }) {
  const encoded = replies.map((reply, index) => {
    const { body, events } = PROTOCOLS[protocol](reply, index);
    if (!stream) return encoder.encode(JSON.stringify(body));
    const chunk = (_, at) => encoder.encode(events.slice(at * eventsPerChunk, (at + 1) * eventsPerChunk).join(''));
    return Array.from({ length: Math.ceil(events.length / eventsPerChunk) }, chunk);
  });
  let traffic = { requests: 0, bytes: 0, largest: 0 };
  return {
    headers: { 'content-type': stream ? 'text/event-stream' : 'application/json' },
    answer(bytes) {
      traffic.requests++;
      traffic.bytes += bytes.length;
      traffic.largest = Math.max(traffic.largest, bytes.length);
      return encoded[lastCue(bytes)];
    },
    /** The traffic since this was last called. */
    takeTraffic() {
      const taken = traffic;
      traffic = { requests: 0, bytes: 0, largest: 0 };
      return taken;
    },
  };
}
