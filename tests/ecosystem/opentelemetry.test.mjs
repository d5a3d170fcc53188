import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { createOpenAI } from '@ai-sdk/openai';
import { context, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import * as conventions from '@opentelemetry/semantic-conventions/incubating';
import { Agent, openaiChat, Runner, tool } from 'flyball';
import { aisdk } from 'flyball/ai-sdk';
import { openTelemetry } from 'flyball/otel';
import { assistantMessage, functionCall, modelError, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';
import { chatProvider } from './support/provider.mjs';

const exporter = new InMemorySpanExporter();
let open = 0;
const counter = { onStart: () => open++, onEnd: () => open-- };
trace.setGlobalTracerProvider(
  new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter), counter] }),
);
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
beforeEach(() => exporter.reset());

const tracer = trace.getTracer('test');
const runner = new Runner({ observers: [openTelemetry()] });
const DONE = [assistantMessage('Done')];
const CALL = [functionCall('look', { city: 'private' })];
const look = (options) =>
  tool({
    name: 'look',
    description: '',
    parameters: z.object({ city: z.string() }),
    execute: () => 'private rain',
    ...options,
  });
const agentOf = (script, toolOptions, name = 'A') =>
  new Agent({ name, model: new ScriptedModel(script), tools: [look(toolOptions)] });
const named = (name) => exporter.getFinishedSpans().find((span) => span.name === name);

/** Each span with the names of those above it. It also checks that none was left open. */
function paths() {
  assert.equal(open, 0);
  const byId = new Map(exporter.getFinishedSpans().map((span) => [span.spanContext().spanId, span]));
  const pathOf = (span) =>
    (span.parentSpanContext ? `${pathOf(byId.get(span.parentSpanContext.spanId))} > ` : '') + span.name;
  return [...byId.values()].map(pathOf).sort();
}

for (const stream of [false, true]) {
  test(`a ${stream ? 'streamed' : 'plain'} run gives spans under the GenAI conventions, with no content`, async (t) => {
    const replies = [{ call: ['look', { city: 'private' }] }, { text: 'private answer' }];
    const { baseURL } = await chatProvider(t, (_body, count) => replies[count - 1]);
    const traced = (url, init) => {
      tracer.startSpan('POST').end();
      return fetch(url, init);
    };
    const execute = () => tracer.startSpan('SELECT').end();
    const model = openaiChat('small', { baseURL, fetch: traced });
    const agent = new Agent({ name: 'A', instructions: 'private', model, tools: [look({ execute })] });
    await tracer.startActiveSpan('request', async (span) => {
      await (await runner.run(agent, 'private question', { stream })).completed;
      span.end();
    });
    const under = [
      '',
      ' > chat small',
      ' > chat small',
      ' > chat small > POST',
      ' > chat small > POST',
      ' > execute_tool look',
      ' > execute_tool look > SELECT',
    ];
    assert.deepEqual(paths(), ['request', ...under.map((path) => `request > invoke_agent A${path}`)]);
    assert.deepEqual([named('invoke_agent A').kind, named('chat small').kind], [SpanKind.INTERNAL, SpanKind.CLIENT]);
    assert.partialDeepStrictEqual(named('chat small').attributes, {
      [conventions.ATTR_GEN_AI_OPERATION_NAME]: conventions.GEN_AI_OPERATION_NAME_VALUE_CHAT,
      [conventions.ATTR_GEN_AI_PROVIDER_NAME]: conventions.GEN_AI_PROVIDER_NAME_VALUE_OPENAI,
      [conventions.ATTR_GEN_AI_REQUEST_MODEL]: 'small',
      [conventions.ATTR_GEN_AI_RESPONSE_ID]: 'reply-1',
      [conventions.ATTR_GEN_AI_USAGE_INPUT_TOKENS]: 10,
      [conventions.ATTR_GEN_AI_USAGE_OUTPUT_TOKENS]: 5,
      [conventions.ATTR_GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS]: 4,
    });
    assert.equal(named('execute_tool look').attributes[conventions.ATTR_GEN_AI_TOOL_CALL_ID], 'call_1');
    const known = new Set(Object.values(conventions));
    for (const { attributes, status, events } of exporter.getFinishedSpans()) {
      assert.deepEqual(
        Object.keys(attributes).filter((key) => !known.has(key) && !key.startsWith('flyball.')),
        [],
      );
      assert.doesNotMatch(JSON.stringify([attributes, status, events]), /private/);
      assert.equal(status.code, SpanStatusCode.UNSET);
    }
  });
}

test("captureContent records a tool's arguments and result, also behind an output guardrail", async () => {
  const outputGuardrails = [{ name: 'any', run: async () => ({ behavior: { type: 'allow' } }) }];
  await new Runner().run(agentOf([CALL, DONE], { outputGuardrails }), 'Go', {
    observers: [openTelemetry({ captureContent: true })],
  });
  assert.partialDeepStrictEqual(named('execute_tool look').attributes, {
    [conventions.ATTR_GEN_AI_TOOL_CALL_ARGUMENTS]: '{"city":"private"}',
    [conventions.ATTR_GEN_AI_TOOL_CALL_RESULT]: 'private rain',
  });
});

test('an AI SDK model is named by its provider', async (t) => {
  const { baseURL } = await chatProvider(t, () => ({ text: 'Hi' }));
  await runner.run(
    new Agent({ name: 'A', model: aisdk(createOpenAI({ baseURL, apiKey: 'none' }).chat('small')) }),
    'Go',
  );
  assert.equal(named('chat small').attributes[conventions.ATTR_GEN_AI_PROVIDER_NAME], 'openai');
});

test('concurrent runs with one observer keep their spans apart, nested runs included', async () => {
  const boss = (name) => {
    const clerk = agentOf([CALL, DONE], { execute: () => tick() }, `${name}2`).asTool({
      toolName: 'ask',
      toolDescription: '',
    });
    return new Agent({
      name,
      model: new ScriptedModel([[functionCall('ask', { input: 'Go' })], DONE]),
      tools: [clerk],
    });
  };
  await Promise.all([...'AB'].map((name) => runner.run(boss(name), 'Go')));
  assert.equal(paths().length, 16);
  assert.deepEqual(
    paths().filter((path) => path.endsWith('look')),
    [...'AB'].map((name) => `invoke_agent ${name} > execute_tool ask > invoke_agent ${name}2 > execute_tool look`),
  );
});

test('however a run ends, its spans end and say how', async () => {
  const controller = new AbortController();
  const hang = () => new Promise(() => {});
  const cases = [
    [agentOf([CALL]), { maxTurns: 1 }, { invoke_agent: 'max_turns' }],
    [agentOf([modelError(new Error('private'))]), {}, { chat: 'error', invoke_agent: 'error' }],
    [agentOf([CALL, DONE], { execute: () => Promise.reject(new Error('private')) }), {}, { execute_tool: 'error' }],
    [agentOf([CALL, DONE], { execute: hang, timeoutMs: 5 }), {}, { execute_tool: 'unknown' }],
    [
      agentOf([CALL], { execute: () => hang(controller.abort()) }),
      { signal: controller.signal },
      { execute_tool: 'unknown' },
    ],
    [agentOf([CALL], { needsApproval: true }), {}, {}],
  ];
  for (const [agent, options, expected] of cases) {
    exporter.reset();
    await runner.run(agent, 'Go', options).catch(() => {});
    assert.ok(paths().includes('invoke_agent A > chat'));
    const failed = exporter.getFinishedSpans().filter(({ status }) => status.code === SpanStatusCode.ERROR);
    assert.deepEqual(
      Object.fromEntries(failed.map(({ name, attributes }) => [name.split(' ')[0], attributes['error.type']])),
      expected,
    );
    assert.doesNotMatch(JSON.stringify(failed.map(({ attributes, status }) => [attributes, status])), /private/);
  }
});

test('a resumed run has spans only for what it does itself', async () => {
  const agent = agentOf([CALL, DONE], { needsApproval: true });
  const { state, interruptions } = await runner.run(agent, 'Go');
  exporter.reset();
  state.approve(interruptions[0]);
  await runner.run(agent, state);
  assert.deepEqual(paths(), ['invoke_agent A', 'invoke_agent A > chat', 'invoke_agent A > execute_tool look']);
});
