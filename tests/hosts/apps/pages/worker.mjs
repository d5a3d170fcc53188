// Serves as a Web Worker and as a service worker.
import { conform } from '../conformance.mjs';

addEventListener('message', (event) => {
  const answered = conform(event.data).then((outcomes) => event.ports[0].postMessage(outcomes));
  event.waitUntil?.(answered);
});
