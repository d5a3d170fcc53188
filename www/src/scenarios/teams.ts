// Several agents in one run.
import type { Agent } from 'flyball';
import { agentJob } from '../run/job';
import type { Scenario } from './scenario';
import type { Stage } from './stage';

export const handoffs: Scenario = {
  title: 'Agents handing back and forth',
  story: 'Billing thinks it is a shipping question. Shipping thinks it is a billing question.',
  tip: 'Set loop detection to Report: max turns ends it, and the diagnosis still names both agents.',
  prompt: 'Why was I charged twice for shipping?',
  preset: { loopDetection: 'stop', maxTurns: '20' },
  build(stage, prompt) {
    const passingTo = (name: string, other: string): Agent =>
      stage.agent({
        name,
        script: () => ({ say: `That is one for ${other}.`, calls: [[`transfer_to_${other}`]] }),
        bestSoFar: 'Neither of us could settle this, so a person should look at the charge.',
      });
    const [billing, shipping] = [passingTo('Billing', 'Shipping'), passingTo('Shipping', 'Billing')];
    billing.handoffs = [shipping];
    shipping.handoffs = [billing];
    return agentJob(billing, prompt);
  },
};

const TOPICS = ['Prices', 'Reviews', 'Suppliers'];
const PAGES_EACH = 3;

function researcher(stage: Stage, topic: string, takesMs: number): Agent {
  const answer = (page: string) => `Page ${page}. ${'Kettle sales rose in winter and fell in summer. '.repeat(100)}`;
  return stage.agent({
    name: `${topic} researcher`,
    tools: [stage.lookUp({ name: 'read_page', parameter: 'page', takesMs, answer })],
    script({ results }) {
      const read = results('read_page').length;
      if (read < PAGES_EACH) return { calls: [['read_page', { page: `${topic.toLowerCase()}/${read + 1}` }]] };
      return { say: `${topic}: ${read} pages say that demand is seasonal.` };
    },
    bestSoFar: `${topic}: not finished.`,
  });
}

export const costCap: Scenario = {
  title: 'Sub-agents draining a cost cap',
  story: 'Three researchers read long pages in parallel. They all spend from one budget of five cents.',
  tip: 'Turn on wrap up: part of the budget is kept back for a last answer.',
  prompt: 'Research the market for copper kettles.',
  preset: { costUsd: '0.05' },
  build(stage, prompt) {
    const toolName = (topic: string): string => `research_${topic.toLowerCase()}`;
    const lead = stage.agent({
      name: 'Lead',
      tools: TOPICS.map((topic, index) =>
        researcher(stage, topic, 260 + 130 * index).asTool({ toolName: toolName(topic), toolDescription: topic }),
      ),
      script({ results }) {
        const findings = TOPICS.flatMap((topic) => results(toolName(topic)));
        const findingOn = (topic: string) =>
          findings.find((text) => text.startsWith(topic)) ?? `${topic}: not finished.`;
        if (findings.length) return { say: TOPICS.map(findingOn).join(' ') };
        return {
          say: 'I will split this three ways.',
          calls: TOPICS.map((topic) => [toolName(topic), { input: topic }]),
        };
      },
      bestSoFar: 'The budget ran out before the research was done.',
    });
    return agentJob(lead, prompt);
  },
};
