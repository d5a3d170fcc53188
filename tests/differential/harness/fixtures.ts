// Tools and guardrails that many programs share.
import { type InputGuardrail, tool } from '@openai/agents';
import { z } from 'zod';

export const none = z.object({});

export const add = tool({
  name: 'add',
  description: 'Adds two numbers.',
  parameters: z.object({ a: z.number(), b: z.number() }),
  execute: ({ a, b }) => a + b,
});

/** A tool without arguments that returns what `execute` does. */
export function simple(name: string, execute: () => unknown = () => `${name} done`) {
  return tool({ name, description: `Does ${name}.`, parameters: none, execute });
}

/** A tool with a side effect, which it notes, and which needs approval. */
export function guarded(name: string, note: (...values: unknown[]) => void) {
  return tool({
    name,
    description: `Does ${name}.`,
    parameters: z.object({ id: z.number() }),
    needsApproval: true,
    execute: ({ id }) => {
      note(name, id);
      return `${name} ${id} done`;
    },
  });
}

/** A guardrail, for input or output, that always gives the same verdict. */
export function verdict(name: string, tripwireTriggered: boolean) {
  return { name, execute: async () => ({ tripwireTriggered, outputInfo: { by: name } }) } satisfies InputGuardrail;
}

export function boom(): never {
  throw new Error('boom');
}
