import { END, goal, graph, loop } from 'flyball/flows';
import { memoryStore } from 'flyball/stores';
import { PROMPT } from '../task.mjs';
import { clerk } from './agents-api.mjs';
import { kit } from './flyball.mjs';

export function emptyGraph({ steps, isDurable }) {
  const counter = graph({
    start: 'add',
    nodes: { add: ({ count }) => ({ count: count + 1 }) },
    edges: { add: ({ count }) => (count < steps ? 'add' : END) },
  });
  const options = () => ({ recursionLimit: steps + 1, ...(isDurable && { store: memoryStore(), runId: 'run' }) });
  return async () => (await counter.run({ count: 0 }, options())).finalOutput.count;
}

export function agentGraph(task) {
  const agent = clerk(kit, task);
  const ask = async ({ count }, step) => ({
    count: count + ((await step.run(agent, PROMPT)).finalOutput === task.answer),
  });
  const counter = graph({
    start: 'ask',
    nodes: { ask },
    edges: { ask: ({ count }) => (count < task.steps ? 'ask' : END) },
  });
  const options = { recursionLimit: task.steps + 1, limits: { totalTurns: null } };
  return async () => (await counter.run({ count: 0 }, options)).finalOutput.count;
}

/** Each of `width` nodes adds a note in each of `steps` steps. */
export function notes({ steps, width, result }) {
  const names = Array.from({ length: width }, (_, at) => `note${at}`);
  const onward = ({ notes }) => (notes.length < steps * width ? names : END);
  const writer = graph({
    start: 'split',
    nodes: { split: () => ({}), ...Object.fromEntries(names.map((name) => [name, () => ({ notes: [result] })])) },
    edges: { split: onward, ...Object.fromEntries(names.map((name) => [name, 'split'])) },
    reducers: { notes: (all, more) => [...all, ...more] },
  });
  return async () => (await writer.run({ notes: [] }, { recursionLimit: 2 * steps + 2 })).finalOutput.notes.length;
}

export function rounds(task) {
  const agents = ['Writer', 'Critic'].map((name) => clerk(kit, task).clone({ name }));
  const options = { maxIterations: task.steps, limits: { totalTurns: null } };
  return async () => (await loop(agents, PROMPT, options)).iterations;
}

export function pursuit(task) {
  const agent = clerk(kit, task);
  const judge = ({ continuations, finalOutput }) => continuations === task.steps && finalOutput === task.answer;
  const options = { judge, maxContinuations: task.steps + 1, limits: { totalTurns: null } };
  return async () => (await goal(agent, PROMPT, options)).continuations;
}
