import { Annotation, END, START, StateGraph } from '@langchain/langgraph';

export function emptyGraph({ steps }) {
  const counter = new StateGraph(Annotation.Root({ count: Annotation }))
    .addNode('add', ({ count }) => ({ count: count + 1 }))
    .addEdge(START, 'add')
    .addConditionalEdges('add', ({ count }) => (count < steps ? 'add' : END))
    .compile();
  return async () => (await counter.invoke({ count: 0 }, { recursionLimit: steps + 1 })).count;
}
