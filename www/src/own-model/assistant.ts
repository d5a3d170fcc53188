// The agent that runs on the user's model, with its tools.
import { signal } from '@preact/signals';
import { Agent, type ModelSettings, tool, type WireModel } from 'flyball';
import { messageOf } from '../format';
import { textParameters } from '../text-parameters';
import { calculate } from './calculator';

export const notes = signal<string[]>([]);

export function assistant(model: WireModel, timeoutMs: number | undefined, modelSettings: ModelSettings = {}): Agent {
  const tools = [
    tool({
      name: 'clock',
      description: 'Gives the local date and time.',
      parameters: textParameters(),
      timeoutMs,
      execute: () => new Date().toString(),
    }),
    tool({
      name: 'calculator',
      description: 'Works out an arithmetic expression, such as (2 + 3) * 4.',
      parameters: textParameters('expression'),
      timeoutMs,
      execute: (args) => calculate((args as { expression: string }).expression),
      // By default the model is not told why a tool failed. These messages are written for it.
      errorFunction: (_context, error) => messageOf(error),
    }),
    tool({
      name: 'save_note',
      description: 'Saves a note for the user.',
      parameters: textParameters('text'),
      timeoutMs,
      execute(args) {
        notes.value = [...notes.value, (args as { text: string }).text];
        return `Saved as note ${notes.value.length}.`;
      },
    }),
    tool({
      name: 'read_notes',
      description: 'Gives all saved notes.',
      parameters: textParameters(),
      timeoutMs,
      execute: () => notes.value.join('\n') || 'There are no notes.',
    }),
  ];
  const instructions = 'Use a tool when it helps. Once you have its result, answer briefly.';
  return new Agent({ name: 'Assistant', instructions, model, modelSettings, tools });
}
