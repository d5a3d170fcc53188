// An unattended job under three limits: turns, time and money. The model is scripted, with a made-up price.
import { Agent, run, tool, Usage } from 'flyball';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';

const readLog = tool({
  name: 'read_log',
  description: "Reads one page of last night's log.",
  parameters: z.object({ page: z.number() }),
  execute: ({ page }) => `Page ${page} of 900: ${page % 3} errors.`,
});

// Left alone, it would read all 900 pages.
const model = ScriptedModel.repeating(
  modelResponder(({ index, request }) => ({
    usage: new Usage({ requests: 1, inputTokens: 200 + 60 * index, outputTokens: 30 }),
    output:
      request.modelSettings.toolChoice === 'none'
        ? [assistantMessage(`I read ${index} of 900 pages. Two pages in three have errors.`)]
        : [functionCall('read_log', { page: index + 1 })],
  })),
);
model.price = { input: 3, output: 15 };

const agent = new Agent({ name: 'Night watch', model, tools: [readLog] });
const { finalOutput, report } = await run(agent, "Sum up last night's errors.", {
  maxTurns: 25,
  limits: { durationMs: 5 * 60_000, costUsd: 0.03 },
  wrapUp: true,
  loopDetection: 'stop',
  observers: [{ onWarning: ({ limit, used, max }) => console.log(`Warning: ${limit} is at ${used} of ${max}`) }],
  errorHandlers: { default: ({ report }) => `No summary. ${report.diagnosis}` },
});

console.log(report.reason === 'completed' ? finalOutput : `Partial (${report.limit ?? report.reason}): ${finalOutput}`);
console.log(`${report.turns} turns, $${report.costUsd.toFixed(4)}`);
