// The jobs on the API that flyball and @openai/agents share, so that both run the very same program.
import { INSTRUCTIONS, joined, PROMPT, toolsOf } from '../task.mjs';

/** `kit` has the package's `Agent`, `tool`, `run` and so on, and a `model`. */
export function clerk({ Agent, tool, model }, task, toolOptions) {
  const { zod, schema, execute } = task;
  const tools = toolsOf(task, (named) => tool({ ...named, parameters: zod ?? schema, execute, ...toolOptions }));
  return new Agent({ name: 'Clerk', instructions: INSTRUCTIONS, model, tools });
}

export function toolAgent(kit, task, options, agent = clerk(kit, task)) {
  const { stream = false, turns: maxTurns, prompt = PROMPT, image } = task;
  const content = [
    { type: 'input_text', text: prompt },
    { type: 'input_image', image },
  ];
  const input = image ? [{ role: 'user', content }] : prompt;
  return async () => {
    const result = await kit.run(agent, input, { stream, maxTurns, ...options });
    if (!stream) return result.finalOutput;
    const text = await joined(result.toTextStream());
    await result.completed;
    return text;
  };
}

export function handoff({ Agent, run, model }, { instructions }) {
  const orders = new Agent({ name: 'Orders', instructions, model });
  const triage = new Agent({ name: 'Triage', instructions: INSTRUCTIONS, model, handoffs: [orders] });
  return async () => {
    const { lastAgent, finalOutput } = await run(triage, PROMPT);
    return `${lastAgent.name}: ${finalOutput}`;
  };
}

export function nestedAgent({ Agent, run, model }, { turns: maxTurns }) {
  const expert = new Agent({ name: 'Expert', instructions: INSTRUCTIONS, model });
  const tools = [expert.asTool({ toolName: 'expert', toolDescription: 'Knows about orders.' })];
  const agent = new Agent({ name: 'Clerk', instructions: INSTRUCTIONS, model, tools });
  return async () => (await run(agent, PROMPT, { maxTurns })).finalOutput;
}

export function approval(kit, task) {
  const agent = clerk(kit, task, { needsApproval: true });
  return async () => {
    const paused = await kit.run(agent, PROMPT);
    const state = await kit.RunState.fromString(agent, paused.state.toString());
    for (const item of state.getInterruptions()) state.approve(item);
    return (await kit.run(agent, state)).finalOutput;
  };
}

export function session(kit, task, session = new kit.MemorySession({ initialItems: task.items })) {
  const agent = clerk(kit, task);
  return async () => {
    await kit.run(agent, PROMPT, { session });
    // The answer is read back from the session, which is left at the length that it had.
    const answer = await session.popItem();
    await session.popItem();
    return answer.content[0].text;
  };
}

/** The text of a run that has used up its turns. */
export async function savedRun(kit, task) {
  const { state } = await kit.run(clerk(kit, task), PROMPT, { maxTurns: task.turns }).catch((error) => error);
  return state.toString();
}

export function resumption(kit, task, text) {
  const agent = clerk(kit, task);
  return async () => (await kit.RunState.fromString(agent, text)).history.length;
}
