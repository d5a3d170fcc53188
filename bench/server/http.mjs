// The same server on a loopback port, as a child process. It is sent the script, and any later message asks for the traffic.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { follow } from './script.mjs';

const [script] = await once(process, 'message');
const { headers, answer, takeTraffic } = follow(script);
const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const reply = answer(await buffer(request));
  response.writeHead(200, headers);
  if (script.stream) for (const chunk of reply) response.write(chunk);
  response.end(script.stream ? undefined : reply);
});
// With the default backlog, some of 500 connections at once would wait a second to try again.
await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
process.on('message', () => process.send(takeTraffic()));
process.on('disconnect', () => process.exit());
process.send(server.address().port);
