// The loopback server that both packages talk to. Each scripted model has its own URL, replies and record.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { chat, responses } from './replies.mjs';

export async function startServer() {
  const scripts = [];
  const server = createServer(async (request, response) => {
    const [, index, endpoint] = request.url.split('/');
    const { replies, requests } = scripts[index];
    const body = await json(request);
    requests.push(body);
    const pieces = replies[requests.length - 1] ?? [{ kind: 'fail', status: 400, text: 'The script has ended.' }];
    const failure = pieces.find((piece) => piece.kind === 'fail');
    if (pieces.some((piece) => piece.kind === 'hang')) return;
    if (failure) {
      response.writeHead(failure.status, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ error: { message: failure.text, type: 'scripted', code: 'scripted' } }));
      return;
    }
    const reply = (endpoint === 'chat' ? chat : responses)(pieces, `${body.model}_${requests.length}`, body.model);
    response.writeHead(200, { 'content-type': body.stream ? 'text/event-stream' : 'application/json' });
    response.end(body.stream ? reply.events.join('') : JSON.stringify(reply.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    /** Serves `replies` in order, adds each request's body to `requests`, and returns the base URL. */
    script: (replies, requests) =>
      `http://127.0.0.1:${server.address().port}/${scripts.push({ replies, requests }) - 1}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
