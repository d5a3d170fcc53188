// One flow of each kind, in the `world` of the refund desk. Each gives a function of the input and the options.
import { goal, graph, loop } from 'flyball/flows';
import { call, DESK_INPUT, effectTool, plannedAgent } from './refund-desk.mjs';

/** An agent that refunds the order with its name, and then wires it after an approval. */
function clerkFor(order, world) {
  const tools = [effectTool('refund', world), effectTool('wire', world, { needsApproval: true })];
  return plannedAgent(order, [[call('refund', order)], [call('wire', order)]], world, tools);
}

export const effectsOf = (...orders) => orders.flatMap((order) => [`refund ${order}`, `wire ${order}`]);

export function clerkGraph(world) {
  const nodeFor = (order) => async (_state, step) => ({
    answers: [(await step.run(clerkFor(order, world), 'Go.')).finalOutput],
  });
  const flow = graph({
    start: ['X', 'Y'],
    nodes: { X: nodeFor('X'), Y: nodeFor('Y'), Z: nodeFor('Z') },
    edges: { X: 'Z', Y: () => 'Z' },
    reducers: { answers: (all, added) => [...all, ...added] },
  });
  return (input, options) => flow.run(input === DESK_INPUT ? { answers: [] } : input, options);
}

export function clerkLoop(world) {
  const agents = [clerkFor('X', world), clerkFor('Y', world)];
  return (input, options) => loop(agents, input, { ...options, maxIterations: 1 });
}

/** A goal whose judge has an agent of its own do some work in each round. */
export function clerkGoal(world) {
  async function judge({ continuations }, step) {
    await step.run(clerkFor(`J${continuations}`, world), 'Check.');
    return continuations === 1;
  }
  return (input, options) => goal(clerkFor('X', world), input, { ...options, judge });
}

/** Its first clerk fails after its approval, and a backup wires X in its place. Then Y waits for an approval. */
export function clerkFallback(world) {
  const run = async () => ({ behavior: { type: (await world.hasActed('wire X')) ? 'allow' : 'throwException' } });
  const wires = (name, order, options) =>
    plannedAgent(name, [[call('wire', order)]], world, [effectTool('wire', world, options)]);
  const primary = wires('primary', 'X', { needsApproval: true, inputGuardrails: [{ name: 'policy', run }] });
  async function work(_state, step) {
    await step.run(primary, 'Go.').catch(() => step.run(wires('backup', 'X'), 'Go.'));
    await step.run(wires('last', 'Y', { needsApproval: true }), 'Finish.');
  }
  const flow = graph({ start: 'work', nodes: { work } });
  return (input, options) => flow.run(input === DESK_INPUT ? {} : input, options);
}
