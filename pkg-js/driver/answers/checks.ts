// The callbacks around a run's start and end: guardrails, the output type, listeners and error handlers.
import { outputOf } from '../../agent.js';
import { checkValue, OBJECT } from '../../options.js';
import { toText } from '../../tool-output.js';
import type { Loose } from '../../types/index.js';
import { describeThrown, toError, withState } from '../failure.js';
import type { LiveRun } from '../live-run.js';
import type { Offer } from '../offer.js';
import { callOf } from './tools.js';

/** Null if it passed. */
function verdict(run: LiveRun, result: Loose): object | null {
  const { guardrail, output } = result;
  checkValue(`Guardrail '${guardrail.name}'`, 'result', output, [OBJECT[0], '{ tripwireTriggered, outputInfo }']);
  run.state.guardrailResults[guardrail.type as 'input'].push(result);
  if (!output.tripwireTriggered) return null;
  const info = typeof output.outputInfo === 'string' ? JSON.stringify(output.outputInfo) : toText(output.outputInfo);
  return { info, name: guardrail.name, result: run.tree.keep(result) };
}

export async function inputGuardrail(run: LiveRun, { index, subject }: Loose): Promise<object | null> {
  const guardrail = (run.offer as Offer).inputGuardrails[index];
  const output = await guardrail.execute({ agent: run.agent, input: subject ?? run.state.input, context: run.context });
  return verdict(run, { guardrail: { type: 'input', name: guardrail.name }, output });
}

export async function outputGuardrail(run: LiveRun, { index, subject }: Loose): Promise<object | null> {
  const { agent, context, state, parsed } = run;
  const guardrail = (run.offer as Offer).outputGuardrails[index];
  const agentOutput: Loose = parsed?.text === subject ? parsed?.value : subject;
  const details = { modelResponse: state.rawResponses.at(-1), output: state.output };
  const output = await guardrail.execute({ agent, agentOutput, context, details });
  return verdict(run, { guardrail: { type: 'output', name: guardrail.name }, agent, agentOutput, output });
}

/** The text that replaces a blocked tool result. The result leaves the guardrails' verdicts too. */
export async function blockedText(run: LiveRun, { name: guardrailName, text: defaultMessage }: Loose): Promise<string> {
  const { agent, context: runContext, state } = run;
  const given = run.settings.outputGuardrailBlockedMessage;
  const text =
    (typeof given === 'function' ? await given({ defaultMessage, guardrailName, agent, runContext }) : given) ||
    defaultMessage;
  state.outputs.clear();
  for (const result of state.guardrailResults.output) {
    Object.assign(result, { agentOutput: text, output: { tripwireTriggered: result.output.tripwireTriggered } });
  }
  return text;
}

/** Null if it fits, or the reason why not. */
export async function parseOutput(run: LiveRun, text: string): Promise<string | null> {
  const parsed = await outputOf(run.agent).parse(text);
  if (!parsed.ok) return parsed.reason;
  run.parsed = { text, value: parsed.value };
  return null;
}

/** How a call ended, as `agent_tool_end` tells it. It is empty for one that paused. */
function outcomeOf({ state: { outputs }, tree }: LiveRun, { call, text, stop }: Loose): string {
  if (!stop) return outputs.has(call) ? toText(outputs.get(call)) : (text ?? '');
  const error: Loose = toError(stop, tree.thrown);
  return describeThrown(stop.kind === 'toolGuardrail' ? error.error : error);
}

export function hook(run: LiveRun, { name, data }: Loose): void {
  const { context, agent, state }: Loose = run;
  const runner: Loose = run.runner;
  if (name === 'agent_start') {
    agent.emit(name, context, agent, state.history);
    runner.emit(name, context, agent, state.history);
    return;
  }
  let args = [name === 'agent_handoff' ? state.agents.get(data.key) : data];
  if (name.startsWith('agent_tool')) {
    const { tool, toolCall } = callOf(run, data.call ?? data);
    args = name === 'agent_tool_end' ? [tool, outcomeOf(run, data), { toolCall }] : [tool, { toolCall }];
  }
  runner.emit(name, context, agent, ...args);
  agent.emit(name, context, ...args);
}

export async function handleError(run: LiveRun, { key, error: stop, report }: Loose): Promise<object | null> {
  const { state, context } = run;
  const error = withState(toError(stop, run.tree.thrown), state, () => report);
  const { input, newItems, history, output, rawResponses, currentAgent: lastAgent } = state;
  const runData = { input, newItems, history, output, rawResponses, lastAgent, state };
  const given = await (run.settings.errorHandlers as Loose)[key]({ error, context, runData, report });
  if (given === undefined || given === null) return null;
  const isBare = typeof given === 'string';
  checkValue(`errorHandlers.${key}`, 'result', given, [
    () => isBare || given.finalOutput !== undefined,
    'a string, { finalOutput } or nothing',
  ]);
  const value = isBare ? given : given.finalOutput;
  const text = lastAgent.outputType === 'text' ? String(value) : JSON.stringify(value);
  return { output: text, inHistory: given.includeInHistory };
}
