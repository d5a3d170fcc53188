// Files to try the inspector on, made by running scripted agents here and now.
import { type Agent, type AgentsError, run } from 'flyball';
import { Stage } from '../scenarios/stage';

const SAMPLE_RUNS = 80;

function searcher(stage: Stage, pages: number): Agent {
  return stage.agent({
    name: 'Searcher',
    tools: [
      stage.lookUp({ name: 'read_page', parameter: 'page', takesMs: 150, answer: (page) => `Text of page ${page}` }),
    ],
    script({ results }) {
      const read = results('read_page').length;
      return read < pages ? { calls: [['read_page', { page: `${read + 1}` }]] } : { say: `It is on page ${read}.` };
    },
    bestSoFar: 'Not found yet.',
  });
}

/** A stop has a state and a report just as a result does. */
function search(pace: string, pages: number, maxTurns: number): Promise<Pick<AgentsError, 'state' | 'report'>> {
  return run(searcher(new Stage(pace), pages), 'Find the warranty terms.', { maxTurns }).catch((error) => {
    if (error.report) return error;
    throw error;
  });
}

export async function sampleState(): Promise<File> {
  const { state } = await search('fast', 8, 5);
  return new File([String(state)], 'sample-state.json');
}

export async function sampleReports(): Promise<File> {
  const lines: string[] = [];
  for (let index = 0; index < SAMPLE_RUNS; index++) {
    // The quantiles of a log-logistic law: most tasks are short, and a few are very long.
    const share = (((index * 37) % SAMPLE_RUNS) + 0.5) / SAMPLE_RUNS;
    const { report } = await search('instant', Math.round(4 * (share / (1 - share)) ** 0.36), 12);
    lines.push(JSON.stringify(report));
    await new Promise((resolve) => setTimeout(resolve));
  }
  return new File([lines.join('\n')], 'sample-reports.jsonl');
}
