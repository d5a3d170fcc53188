import { run } from 'flyball';
import { deleteRun, memoryStore } from 'flyball/stores';
import { PROMPT } from '../task.mjs';
import { clerk, toolAgent } from './agents-api.mjs';
import { kit } from './flyball.mjs';

export function journaled(task, store) {
  const runOnce = toolAgent(kit, task, { store, runId: 'run' });
  return () => deleteRun(store, 'run').then(runOnce);
}

/** Takes the run up from its journal, as far as the turn limit that stopped it before. */
export async function resumption(task) {
  const [agent, store] = [clerk(kit, task), memoryStore()];
  const takeUp = (store) => run(agent, PROMPT, { store, runId: 'run', maxTurns: task.turns }).catch((error) => error);
  await takeUp(store);
  // Appends are dropped, so that each round reads the same journal.
  const unchanging = { ...store, append: async () => true };
  return async () => (await takeUp(unchanging)).state.history.length;
}
