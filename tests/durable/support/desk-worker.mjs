// The refund desk in a Durable Object and in a Workflow. `POST /<object|workflow>/<name>/<method>` calls a method.
import { DurableObject, WorkflowEntrypoint } from 'cloudflare:workers';
import { Agent } from 'flyball';
import { d1Store, durableObjectStore, durableRun, runWorkflow } from 'flyball/cloudflare';
import { goal } from 'flyball/flows';
import { assistantMessage, checkStore, ScriptedModel } from 'flyball/testing';
import { clerkFallback, clerkGoal, clerkGraph, clerkLoop } from '../../js/durable/clerk-flows.mjs';
import { call, DESK_INPUT, effectTool, plannedAgent, refundDesk } from '../../js/durable/refund-desk.mjs';
import { remoteWorld } from './remote-world.mjs';

/** An object or an instance with one of these names runs that flow. */
const FLOWS = {
  graph: clerkGraph,
  loop: clerkLoop,
  goal: clerkGoal,
  fallback: clerkFallback,
  unmet: (world) => (input, options) =>
    goal(plannedAgent('desk', [], world), input, { ...options, judge: () => false, maxContinuations: 1 }),
  bigint() {
    const validate = ({ cents }) => ({ value: { cents: BigInt(cents) } });
    const outputType = { '~standard': { version: 1, validate, jsonSchema: { input: () => ({ type: 'object' }) } } };
    return new Agent({ name: 'Till', outputType, model: new ScriptedModel([[assistantMessage('{"cents":5}')]]) });
  },
  unjournaled: (world) => (input) => clerkLoop(world)(input, {}),
};

export class Desk extends DurableObject {
  #world = remoteWorld(this.env.OUTSIDE, this.ctx.id.name);
  #subject = (FLOWS[this.ctx.id.name] ?? refundDesk)(this.#world);
  #run = durableRun(this.ctx, this.#subject, { resumeAfterMs: 150, maxTurns: 50, maxEvictions: 5 });

  call(method, argument) {
    if (method === 'evict') this.ctx.abort('evicted');
    return method === 'checkStore' ? checkStore(durableObjectStore(this.ctx.storage)) : this.#run[method](argument);
  }

  alarm() {
    return this.#run.alarm();
  }
}

function agentFor(plan, world) {
  if (!plan) return refundDesk(world);
  const tools = [effectTool('refund', world), effectTool('hang', world, { timeoutMs: 200 })];
  const turns = plan.map((effect) => [call(...effect.split(' '))]);
  return plannedAgent('desk', turns, world, tools);
}

export class DeskWorkflow extends WorkflowEntrypoint {
  async run({ instanceId: runId, payload: { plan, failingAppend, failingText, latencyMs = 0, ...options } }, step) {
    const world = remoteWorld(this.env.OUTSIDE, runId);
    const tell = (kind, name) => fetch(`${this.env.OUTSIDE}/world?${new URLSearchParams({ runId, kind, name })}`);
    const watched = {
      do: (name, config, callback) =>
        step.do(name, config, () => tell('step', name).then(callback)).finally(() => scheduler.wait(latencyMs)),
      sleep: (...args) => step.sleep(...args),
      waitForEvent: (...args) => step.waitForEvent(...args),
    };
    const d1 = d1Store(this.env.DB);
    let [appends, failures] = [0, 0];
    const fails = (entry) => appends++ === failingAppend || (failingText && entry.includes(failingText) && !failures++);
    const append = (...args) => (fails(args[2]) ? Promise.reject(new Error('down')) : d1.append(...args));
    const subject = FLOWS[runId]?.(world) ?? agentFor(plan, world);
    const { finalOutput, report } = await runWorkflow(watched, subject, DESK_INPUT, {
      ...options,
      store: { ...d1, append },
      runId,
      maxTurns: 50,
      onApproval: ({ id }) => tell('approval', id),
    }).finally(() => tell('exit', ''));
    return { finalOutput, report };
  }
}

async function perform(env, [target, name, method], argument) {
  if (target === 'd1') return checkStore(d1Store(env.DB));
  if (target === 'object') return env.DESK.getByName(name).call(method, argument);
  if (method === 'create') return (await env.WORKFLOW.create({ id: name, params: argument })).id;
  return (await env.WORKFLOW.get(name))[method](argument);
}

export default {
  async fetch(request, env) {
    const { argument } = await request.json();
    try {
      return Response.json((await perform(env, new URL(request.url).pathname.split('/').slice(1), argument)) ?? null);
    } catch (error) {
      return new Response(String(error), { status: 500 });
    }
  },
};
