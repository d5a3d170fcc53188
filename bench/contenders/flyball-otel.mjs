import assert from 'node:assert/strict';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { openTelemetry } from 'flyball/otel';
import * as api from './agents-api.mjs';
import { kit } from './flyball.mjs';

export function toolAgent(task) {
  let spans;
  const counter = { onStart() {}, onEnd: () => spans++ };
  const tracer = new BasicTracerProvider({ spanProcessors: [counter] }).getTracer('bench');
  const runOnce = api.toolAgent(kit, task, { observers: [openTelemetry({ tracer })] });
  return async () => {
    spans = 0;
    const output = await runOnce();
    // The run, each model call, and a tool call in each turn but the last.
    assert.equal(spans, 2 * task.turns);
    return output;
  };
}
