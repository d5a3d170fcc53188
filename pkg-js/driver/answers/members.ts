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
    const matches = (holder: Loose): boolean => {
      for (const key in holder) {
        if (isFirst) values.push(holder[key]);
        else if (values[at] !== holder[key]) return false;
        at++;
      }
      return true;
    };
    const derived = {
      hooks: agent.hasListeners() || runner.hasListeners(),
      settings: JSON.stringify(agent.modelSettings),
    };
    const { outputGuardrails } = agent;
    const isSame = matches(derived) && (!outputGuardrails.length || matches(outputGuardrails)) && matches(agent);
    return isSame && entries.every(matches) && at === values.length;
  }
}
