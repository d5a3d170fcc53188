// A goal that a program judges. It pauses when its rounds run out, and is then resumed. The model is scripted.
import { Agent, tool } from 'flyball';
import { goal } from 'flyball/flows';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';

const failing = new Set(['parse', 'round', 'format', 'export']);

const fixTest = tool({
  name: 'fix_test',
  description: 'Fixes one failing test.',
  parameters: z.object({ name: z.string() }),
  execute: ({ name }) => (failing.delete(name) ? `${name} passes now.` : `${name} was not failing.`),
});

// It fixes one test, and then claims to be done.
const model = ScriptedModel.repeating(
  modelResponder(({ index }) => [
    index % 2 ? assistantMessage('All fixed.') : functionCall('fix_test', { name: [...failing][0] }),
  ]),
);
const coder = new Agent({ name: 'Coder', model, tools: [fixTest] });
const judge = () => ({ done: failing.size === 0, feedback: `Still failing: ${[...failing].join(', ') || 'none'}` });

const paused = await goal(coder, 'Make every test pass.', { judge, maxContinuations: 2, limits: { totalTurns: 30 } });
console.log(paused.report.diagnosis);

const { report, continuations } = await paused.resume();
console.log(`${report.reason} after ${continuations} continuations`);
