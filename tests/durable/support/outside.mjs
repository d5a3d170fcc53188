import { once } from 'node:events';
import { createServer } from 'node:http';

/**
 * The world outside a page or a worker, on loopback: a ledger with no protection against duplicates, and some files.
 * `onRequest({ kind, name })` runs after each request has taken effect, and the reply waits for it.
 */
export async function startOutside(files = {}) {
  const requests = [];
  const matching = (runId, kind) => requests.filter((it) => it.runId === runId && it.kind === kind);
  const outside = {
    onRequest() {},
    seen: (runId, kind) => matching(runId, kind).map(({ name }) => name),
    ledger: (runId) => matching(runId, 'act').map(({ name, key }) => ({ effect: name, key })),
  };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const file = files[pathname];
    if (file) return response.setHeader('content-type', file.type).end(file.body);
    const { runId, kind, name, key } = Object.fromEntries(searchParams);
    if (pathname !== '/world') return response.writeHead(404).end();
    requests.push({ runId, kind, name, key });
    await outside.onRequest({ runId, kind, name });
    // A browser silently resends a request whose reused connection broke, which would look like a repeated effect.
    response.setHeader('connection', 'close');
    response.end(JSON.stringify(outside.ledger(runId).some((row) => row.effect === name)));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(outside, {
    url: `http://127.0.0.1:${server.address().port}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  });
}
