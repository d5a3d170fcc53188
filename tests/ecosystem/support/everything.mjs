import { json } from 'node:stream/consumers';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createServer as createEverything } from '@modelcontextprotocol/server-everything/dist/server/index.js';
import { serve } from './loopback.mjs';

/** The reference server's own entry listens on every interface, so it is mounted here. */
export async function everything(t) {
  const { server, cleanup } = createEverything();
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() });
  await server.connect(transport);
  const heard = [];
  const mounted = { server, heard: (method) => heard.filter((message) => message?.method === method) };
  mounted.url = await serve(t, async (request, response) => {
    const message = request.method === 'POST' ? await json(request) : undefined;
    heard.push(message ?? { method: request.method });
    if (mounted.dropsCalls && message?.method === 'tools/call') request.socket.destroy();
    else if (mounted.answer && message?.method === 'tools/call') mounted.answer(response, message);
    else await transport.handleRequest(request, response, message);
  });
  t.after(() => server.close().then(() => cleanup(transport.sessionId)));
  return mounted;
}
