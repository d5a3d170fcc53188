// One Workflow instance for each run, with its journal in D1. Put your own authentication in front of these routes.
//   PUT  /<ticket>  with the customer's message   starts the run
//   GET  /<ticket>                                gives its status
//   POST /<ticket>  with { id, approved }         answers an approval, which was posted to REVIEWS_URL
import { WorkflowEntrypoint } from 'cloudflare:workers';
import { APPROVAL_EVENT, d1Store, runWorkflow } from 'flyball/cloudflare';
import { refundAgent } from '../durable-agent/refunds.mjs';

export class Ticket extends WorkflowEntrypoint {
  async run({ instanceId, payload }, step) {
    const { finalOutput } = await runWorkflow(step, refundAgent(this.env), payload.message, {
      store: d1Store(this.env.JOURNAL),
      runId: instanceId,
      maxTurns: 20,
      approvalTimeout: '7 days',
      onApproval: async (approval) => {
        const body = JSON.stringify({ ticket: instanceId, ...approval });
        const response = await fetch(this.env.REVIEWS_URL, { method: 'POST', body });
        if (!response.ok) throw new Error(`The review queue answered ${response.status}.`);
      },
    });
    return finalOutput;
  }
}

export default {
  async fetch(request, env) {
    const id = new URL(request.url).pathname.slice(1);
    if (request.method === 'PUT') await env.TICKETS.createBatch([{ id, params: { message: await request.text() } }]);
    const ticket = await env.TICKETS.get(id);
    if (request.method === 'POST') await ticket.sendEvent({ type: APPROVAL_EVENT, payload: await request.json() });
    return Response.json(await ticket.status());
  },
};
