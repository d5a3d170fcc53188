import type { Runner } from '../../run.js';
import type { AnyAgent, Loose } from '../../types/index.js';

/** What an agent was described from. A callback may replace any member of it or of a tool, or edit some in place. */
export class Members {
  private readonly values: unknown[] = [];

  /** The first call takes the members in. Later ones tell whether they are still the same, and copy nothing. */
  match(agent: AnyAgent, runner: Runner, entries: Loose[]): boolean {
    const { values } = this;
    const isFirst = values.length === 0;
    let at = 0;
    const has = (value: unknown): boolean => {
      if (isFirst) values.push(value);
      return values[at++] === value || isFirst;
    };
    const matches = (holder: Loose): boolean => {
      for (const key in holder) if (!has(holder[key])) return false;
      // The loop is told how many guardrails there are, and would skip one that was pushed since.
      return has(holder.inputGuardrails?.length) && has(holder.outputGuardrails?.length);
    };
    const { outputGuardrails, toolUseBehavior } = agent as Loose;
    return (
      has(agent.hasListeners() || runner.hasListeners()) &&
      has(JSON.stringify(agent.modelSettings)) &&
      has(toolUseBehavior.stopAtToolNames?.join()) &&
      matches(agent) &&
      outputGuardrails.every(has) &&
      entries.every(matches) &&
      at === values.length
    );
  }
}
