// A writer and a critic take turns until the critic is content, five rounds at most. The models are scripted.
import { Agent } from 'flyball';
import { exitLoop, loop } from 'flyball/flows';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';

const writer = new Agent({
  name: 'Writer',
  instructions: 'Write the slogan, or rewrite it as the critic asks.',
  model: new ScriptedModel([
    [assistantMessage('We bake many kinds of bread every day.')],
    [assistantMessage('Warm by six.')],
  ]),
});
const critic = new Agent({
  name: 'Critic',
  instructions: 'Name the one worst fault of the slogan. If it has none, call exit_loop.',
  tools: [exitLoop],
  model: new ScriptedModel([[assistantMessage('Too long.')], [functionCall('exit_loop')]]),
});

const { outputs, iterations, report } = await loop([writer, critic], 'A slogan for a bakery', { maxIterations: 5 });
console.log(`${report.reason} after ${iterations} rounds: ${outputs[0]}`);
