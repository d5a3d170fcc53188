import { flowState, graph } from 'flyball/flows';

export const oneNode = (work) => graph({ start: 'work', nodes: { work } });

/** A paused flow's state, through its saved text, with every waiting call approved. */
export async function approved({ state }) {
  const restored = await flowState(state.toString());
  for (const item of restored.getInterruptions()) restored.approve(item);
  return restored;
}
