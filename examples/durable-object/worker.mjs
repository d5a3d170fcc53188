// One Durable Object for each run. Put your own authentication in front of these routes.
//   PUT  /<ticket>  with the customer's message   starts the run
//   GET  /<ticket>                                gives its status, approvals and report
//   POST /<ticket>  with { id, approved }         answers an approval
import { DurableObject } from 'cloudflare:workers';
import { durableRun } from 'flyball/cloudflare';
import { refundAgent } from '../durable-agent/refunds.mjs';

export class Ticket extends DurableObject {
  #run = durableRun(this.ctx, refundAgent(this.env), { maxTurns: 20 });

  start(message) {
    return this.#run.start(message);
  }

  decide(decision) {
    return this.#run.decide(decision);
  }

  status() {
    return this.#run.status();
  }

  alarm() {
    return this.#run.alarm();
  }
}

export default {
  async fetch(request, env) {
    const ticket = env.TICKETS.getByName(new URL(request.url).pathname);
    if (request.method === 'PUT') await ticket.start(await request.text());
    if (request.method === 'POST' && !(await ticket.decide(await request.json()))) {
      return new Response('No such approval is waiting.', { status: 409 });
    }
    return Response.json(await ticket.status());
  },
};
