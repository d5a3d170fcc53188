// Flows, which bound how often whole agents run.
import { exitLoop, goal, loop } from 'flyball/flows';
import type { Scenario } from './scenario';

const DRAFTS = [
  'Our kettle is a high-quality solution for boiling water.',
  'Hammered copper that boils fast and lasts for years and years.',
  'Boils in a minute. Lasts for a lifetime.',
];
const CRITICISMS = ['Too vague. Say what is good about it.', 'Better. Now make it shorter.'];

export const writerAndCritic: Scenario = {
  title: 'Writer and critic',
  story: 'Two agents take turns on one history, until the critic is satisfied and calls exit_loop.',
  tip: 'Set max iterations to 2 to end it before the critic is satisfied.',
  prompt: 'Write a slogan for a copper kettle.',
  preset: { rounds: '5' },
  flow: 'loop',
  build(stage, prompt) {
    const draftsIn = (said: string[]): number => DRAFTS.filter((draft) => said.includes(draft)).length;
    const writer = stage.agent({
      name: 'Writer',
      script: ({ said }) => ({ say: DRAFTS[draftsIn(said)] ?? DRAFTS.at(-1) }),
      bestSoFar: DRAFTS[0],
    });
    const critic = stage.agent({
      name: 'Critic',
      tools: [exitLoop],
      script({ said }) {
        const say = CRITICISMS[draftsIn(said) - 1];
        return say ? { say } : { calls: [['exit_loop']] };
      },
      bestSoFar: 'That will do.',
    });
    return {
      prompt,
      firstSpeaker: writer.name,
      start: (input, options, maxIterations) => loop([writer, critic], input, { ...options, maxIterations }),
    };
  },
};

const LINKS = ['/pricing', '/returns', '/careers', '/press', '/contact', '/privacy'];

export const pausedGoal: Scenario = {
  title: 'Goal that pauses',
  story: 'The agent checks one link and stops, so a judge sends it back. Its rounds run out before the links do.',
  tip: 'Continue it: the links that were checked are not checked again.',
  prompt: `Check all ${LINKS.length} links in the footer.`,
  preset: { rounds: '3' },
  flow: 'goal',
  build(stage, prompt) {
    const checked = new Set<string>();
    function check(link: string): string {
      checked.add(link);
      return `${link} works`;
    }
    const agent = stage.agent({
      name: 'Checker',
      tools: [stage.lookUp({ name: 'check_link', parameter: 'link', takesMs: 200, answer: check })],
      script({ results, said }) {
        const done = results('check_link');
        const link = LINKS[done.length % LINKS.length];
        return done.length > said.length ? { say: `${done.at(-1)}.` } : { calls: [['check_link', { link }]] };
      },
      bestSoFar: 'I checked no link in this round.',
    });
    const judge = () => ({
      done: checked.size === LINKS.length,
      feedback: `Links left: ${LINKS.length - checked.size}.`,
    });
    return {
      prompt,
      firstSpeaker: agent.name,
      start: (input, options, maxContinuations) => goal(agent, input, { ...options, judge, maxContinuations }),
    };
  },
};
