// A graph that researches two sides at once, and goes round until it has enough or runs short of steps.
// The model is scripted.
import { Agent } from 'flyball';
import { graph } from 'flyball/flows';
import { assistantMessage, modelResponder, ScriptedModel } from 'flyball/testing';

const model = ScriptedModel.repeating(modelResponder(({ index }) => [assistantMessage(`Finding ${index + 1}`)]));
const researcher = new Agent({ name: 'Researcher', model });

const research = (side) => async (state, step) => {
  const { finalOutput } = await step.run(researcher, `Find a new argument ${side} ${state.topic}.`);
  return { findings: [finalOutput] };
};

const study = graph({
  start: ['pro', 'con'],
  nodes: {
    pro: research('for'),
    con: research('against'),
    // Another round takes two steps, and the summary one more.
    review: ({ findings }, step) => ({ goOn: findings.length < 20 && step.remainingSteps >= 3 }),
    summarise: ({ findings, topic }) => ({ summary: `${findings.length} findings on ${topic}` }),
  },
  edges: { pro: 'review', con: 'review', review: ({ goOn }) => (goOn ? ['pro', 'con'] : 'summarise') },
  reducers: { findings: (all, more) => [...all, ...more] },
});

const options = { recursionLimit: 7, limits: { tokens: 50_000 } };
const { finalOutput, report } = await study.run({ topic: 'heat pumps', findings: [] }, options);
console.log(`${report.reason}: ${finalOutput.summary}, in ${report.turns} turns`);
