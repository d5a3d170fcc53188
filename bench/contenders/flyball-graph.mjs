import { END, graph } from 'flyball/flows';

export function emptyGraph({ steps }) {
  const counter = graph({
    start: 'add',
    nodes: { add: ({ count }) => ({ count: count + 1 }) },
    edges: { add: ({ count }) => (count < steps ? 'add' : END) },
  });
  return async () => (await counter.run({ count: 0 }, { recursionLimit: steps + 1 })).finalOutput.count;
}
