import { run } from 'flyball';
import { weatherAgent } from '../conformance.mjs';
import { respond } from '../respond.mjs';

export default {
  async fetch(request) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === '/ready') return new Response();
    if (pathname === '/node-globals') return Response.json([typeof process, typeof Buffer]);
    if (pathname !== '/silent') return respond(request);
    // No signal is passed, so a cancelled request abandons its run in the instance that later requests use.
    return new Response((await run(weatherAgent(searchParams.get('model'), 'silent'), 'abandoned')).finalOutput);
  },
};
