import { Annotation, END, MemorySaver, START, StateGraph } from '@langchain/langgraph';

export function emptyGraph({ steps, isDurable }) {
  const checkpointer = isDurable ? new MemorySaver() : undefined;
  const counter = new StateGraph(Annotation.Root({ count: Annotation }))
    .addNode('add', ({ count }) => ({ count: count + 1 }))
    .addEdge(START, 'add')
    .addConditionalEdges('add', ({ count }) => (count < steps ? 'add' : END))
    .compile({ checkpointer });
  const options = { recursionLimit: steps + 1, ...(isDurable && { configurable: { thread_id: 'run' } }) };
  return async () => {
    await checkpointer?.deleteThread('run');
    return (await counter.invoke({ count: 0 }, options)).count;
  };
}

export function notes({ steps, width, result }) {
  const names = Array.from({ length: width }, (_, at) => `note${at}`);
  const notes = Annotation({ reducer: (all, more) => [...all, ...more], default: () => [] });
  const plan = new StateGraph(Annotation.Root({ notes }))
    .addNode('split', () => ({}))
    .addEdge(START, 'split')
    .addConditionalEdges('split', ({ notes }) => (notes.length < steps * width ? names : END));
  for (const name of names) plan.addNode(name, () => ({ notes: [result] })).addEdge(name, 'split');
  const writer = plan.compile();
  return async () => (await writer.invoke({ notes: [] }, { recursionLimit: 2 * steps + 2 })).notes.length;
}
