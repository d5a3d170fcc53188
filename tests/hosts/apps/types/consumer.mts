import { Agent, MaxTurnsExceededError, openaiChat, run, tool } from 'flyball';
import { setWasmModule } from 'flyball/slim';
import { memoryStore } from 'flyball/stores';
import { z } from 'zod';

const weather = tool({
  name: 'weather',
  description: 'The weather in a city',
  parameters: z.object({ city: z.string() }),
  execute: ({ city }) => {
    // @ts-expect-error: the argument's type is inferred, so this line shows that it is not `any`.
    city.toFixed();
    return city.toUpperCase();
  },
});

export async function ask(): Promise<string | number | undefined> {
  setWasmModule(async () => (await fetch('/flyball.wasm')).arrayBuffer());
  const agent = new Agent({ name: 'Forecaster', model: openaiChat('model'), tools: [weather] });
  try {
    return (await run(agent, 'Oslo', { maxTurns: 3, store: memoryStore(), runId: 'one' })).finalOutput;
  } catch (error) {
    return error instanceof MaxTurnsExceededError ? error.report?.turns : undefined;
  }
}
