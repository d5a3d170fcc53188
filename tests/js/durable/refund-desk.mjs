// The agents that the crash tests run, in Node, Chromium and workerd. All that they do goes through a `world`:
//   think(id)           a model is about to give the reply with this id
//   act(effect, key)    a side effect, with its idempotency key
//   hasActed(effect)    looks an effect up, for `reconcile`
import { Agent, NOT_RUN, run, tool } from 'flyball';
import { assistantMessage, functionCall } from 'flyball/testing';

const ORDER = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] };

/**
 * A model that works through `plan`, a list of turns, each a list of `[tool, args]`. It keeps no state, so it survives
 * a crash. Told that a call may have acted, it asks for the same call again, as real models do.
 */
export function plannedModel(name, plan, world) {
  function nextItems(input) {
    const results = new Map(input.filter((it) => it.type === 'function_call_result').map((it) => [it.callId, it]));
    for (const [turn, calls] of plan.entries()) {
      const items = calls.flatMap(([tool, args], at) => {
        const callId = `${name}_${turn}_${at}`;
        const isInDoubt = /may have acted/.test(JSON.stringify(results.get(callId)?.output));
        const wanted = isInDoubt ? `${callId}_again` : callId;
        return results.has(wanted) ? [] : [functionCall(tool, args, { callId: wanted })];
      });
      if (items.length > 0) return items;
    }
    return [assistantMessage(`${name} is done`, { id: `${name}_answer_${input.length}` })];
  }

  async function getResponse({ input }) {
    const output = nextItems(input);
    await world.think(output[0].id);
    return { output, usage: { inputTokens: 10, outputTokens: 5 } };
  }

  return {
    getResponse,
    async *getStreamedResponse(request) {
      yield { type: 'response_done', response: await getResponse(request) };
    },
  };
}

export function effectTool(name, world, options = {}) {
  return tool({
    name,
    description: name,
    parameters: ORDER,
    async execute({ order }, _context, { idempotencyKey }) {
      await world.act(`${name} ${order}`, idempotencyKey);
      return `did ${name} ${order}`;
    },
    ...options,
  });
}

export const call = (tool, order) => [tool, { order }];

export function plannedAgent(name, plan, world, tools = [effectTool('refund', world)]) {
  return new Agent({ name, model: plannedModel(name, plan, world), tools });
}

/** Every effect of an undisturbed run of `refundDesk`. */
export const DESK_EFFECTS = [
  'refund A',
  'refund B',
  'notify A',
  'refund C',
  'credit C',
  'wire C',
  'wire D',
  'refund E',
];

/** Parallel calls, a nested agent, an approval at each depth, and a tool for each way of settling a doubt. */
export function refundDesk(world, { reconciles = true } = {}) {
  const reconcile = async ({ order }) => ((await world.hasActed(`credit ${order}`)) ? `did credit ${order}` : NOT_RUN);
  const tools = [
    effectTool('refund', world),
    effectTool('notify', world, { idempotent: true }),
    effectTool('credit', world, reconciles ? { reconcile } : {}),
    effectTool('wire', world, { needsApproval: true }),
  ];
  const clerk = plannedAgent('clerk', [[call('refund', 'C'), call('credit', 'C')], [call('wire', 'C')]], world, tools);
  const plan = [
    [call('refund', 'A'), call('refund', 'B'), call('notify', 'A')],
    [['clerk', { input: 'Settle order C.' }]],
    [call('wire', 'D'), call('refund', 'E')],
  ];
  // A takeover uses up the turn that it cuts. A clerk that ran out would be asked again, and make new calls.
  return plannedAgent('desk', plan, world, [...tools, clerk.asTool({ maxTurns: null })]);
}

export const DESK_INPUT = 'Settle the open orders.';

/** Takes a durable run of `subject`, an agent or a function that starts a flow, to its end, approving all it asks. */
export async function runApproving(subject, options) {
  const start = subject instanceof Agent ? (...args) => run(subject, ...args) : subject;
  for (let input = DESK_INPUT; ; ) {
    const result = await start(input, { maxTurns: 200, ...options });
    if (options.stream) {
      for await (const _event of result);
      await result.completed;
    }
    if (result.report.reason !== 'interrupted') return result;
    for (const item of result.interruptions) result.state.approve(item);
    input = result.state;
  }
}

/** A world that lives in memory. `onAct` runs just after each effect. */
export function localWorld(onAct = () => {}) {
  const [ledger, thoughts] = [[], []];
  return {
    ledger,
    thoughts,
    think: (id) => thoughts.push(id),
    act(effect, key) {
      ledger.push({ effect, key });
      return onAct(effect);
    },
    hasActed: (effect) => ledger.some((row) => row.effect === effect),
  };
}
