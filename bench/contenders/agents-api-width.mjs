// More jobs on the API that flyball and @openai/agents share, which only the tables of width use.

import { cue } from '../server/script.mjs';
import { joined, PROMPT } from '../task.mjs';
import { clerk, toolAgent } from './agents-api.mjs';

/** Reads every event. With `watches`, it also reads that member of the result after each tool's output. */
export function events(kit, task) {
  const agent = clerk(kit, task);
  return async () => {
    const result = await kit.run(agent, PROMPT, { stream: true, maxTurns: task.turns });
    return joined(result, ({ name, data }) => {
      if (task.watches && name === 'tool_output' && !result[task.watches].length) throw new Error('It is empty.');
      return data?.type === 'output_text_delta' ? data.delta : '';
    });
  };
}

export function structured(kit, task) {
  const agent = clerk(kit, task).clone({ outputType: task.zod });
  return async () => JSON.stringify((await kit.run(agent, PROMPT)).finalOutput);
}

/** A guardrail on each side of the tool and of the agent, and a hook after each call. */
export function guarded(kit, task) {
  let calls;
  const counted = (name, verdict) => async () => {
    calls.push(name);
    return verdict;
  };
  const allow = (type) => [{ type, name: type, run: counted(type, { behavior: { type: 'allow' } }) }];
  const pass = [{ name: 'pass', execute: counted('agent', { tripwireTriggered: false, outputInfo: null }) }];
  const unguarded = clerk(kit, task, { inputGuardrails: allow('tool_input'), outputGuardrails: allow('tool_output') });
  const agent = unguarded.clone({ inputGuardrails: pass, outputGuardrails: pass });
  agent.on('agent_tool_end', counted('hook'));
  const runOnce = toolAgent(kit, task, {}, agent);
  return async () => {
    calls = [];
    const output = await runOnce();
    return calls.length === 2 + 3 * (task.turns - 1) ? output : calls;
  };
}

/** Each agent hands off to the next. The output names the last, and counts the handoffs among the items. */
export function relay({ Agent, run, model }, { turns }) {
  let first;
  for (let at = turns - 1; at >= 0; at--) {
    first = new Agent({ name: `Desk${at}`, instructions: cue(at), model, handoffs: first ? [first] : [] });
  }
  return async () => {
    const { lastAgent, newItems } = await run(first, PROMPT, { maxTurns: turns });
    return `${lastAgent.name} after ${newItems.filter(({ type }) => type === 'handoff_output_item').length}`;
  };
}

/** Runs, and then reads all that a result offers. */
export function results(kit, task) {
  const agent = clerk(kit, task);
  return async () => {
    const { history, newItems, rawResponses, state } = await kit.run(agent, PROMPT, { maxTurns: task.turns });
    return [history.length, newItems.length, rawResponses.length, state.toString().includes(PROMPT)].join();
  };
}

/** One run for each message, on one session. The output is its length. */
export function conversation(kit, task, open = () => new kit.MemorySession()) {
  const agent = clerk(kit, task);
  return async () => {
    const session = await open();
    for (let sent = 0; sent < task.messages; sent++) await kit.run(agent, PROMPT, { session });
    return (await session.getItems()).length;
  };
}

/** The replies come from the kit's own `ScriptedModel`. */
export function scripted({ ScriptedModel, functionCall, assistantMessage, ...kit }, task) {
  const steps = task.replies.map(({ tool, deltas: [text] }, at) => [
    tool ? functionCall(tool, text, { callId: `call_${at}` }) : assistantMessage(text),
  ]);
  return () => toolAgent({ ...kit, model: new ScriptedModel(steps) }, task)();
}
