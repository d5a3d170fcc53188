import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';

/** Serves on loopback until the test ends, and gives the origin. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.wasm': 'application/wasm',
};

/** Serves a folder. `/` is its index.html, or else an empty page with the given script. */
export function serveFolder(t, folder, { script, headers } = {}) {
  return listen(t, async (request, response) => {
    const { pathname } = new URL(request.url, 'http://127.0.0.1');
    const file = pathname === '/' ? 'index.html' : pathname;
    const page = pathname === '/' && script && `<!doctype html><script type="module" src="${script}"></script>`;
    const body = page || (await readFile(join(folder, file)).catch(() => undefined));
    const type = (TYPES[extname(file)] ?? 'application/octet-stream').replace(/^text.*/, '$&; charset=utf-8');
    response.writeHead(body ? 200 : 404, { 'content-type': type, ...headers }).end(body);
  });
}

/** For a program that must be told its port. */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
