// Choosing maxTurns from the reports of trial runs. The model is scripted.
import { Agent, run, tool, turnStats } from 'flyball';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';

const search = tool({
  name: 'search',
  description: 'Searches the manual.',
  parameters: z.object({ page: z.number() }),
  execute: ({ page }) => `The text of page ${page}`,
});

/** How many searches each trial question takes. */
const TRIALS = [1, 2, 1, 3, 2, 2, 5, 1, 2, 3, 4, 2, 1, 6, 2, 3, 1, 2, 4, 2];

async function trial(searches, maxTurns) {
  const calls = Array.from({ length: searches }, (_, page) => [functionCall('search', { page })]);
  const model = new ScriptedModel([...calls, [assistantMessage('Here is how.')]]);
  const agent = new Agent({ name: 'Helper', model, tools: [search] });
  // A stopped run has a report too, and leaving it out would hide what the limit costs.
  return (await run(agent, 'How do I reset it?', { maxTurns }).catch((error) => error)).report;
}

async function measure(maxTurns) {
  const stats = turnStats(await Promise.all(TRIALS.map((searches) => trial(searches, maxTurns))));
  console.log(`With maxTurns ${maxTurns}: ${stats.advice}`);
  return stats;
}

const { suggestedMaxTurns } = await measure(3);
await measure(suggestedMaxTurns);
