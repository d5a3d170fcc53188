import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  Agent,
  defineOutputGuardrail,
  defineToolInputGuardrail,
  defineToolOutputGuardrail,
  handoff,
  MemorySession,
  RunContext,
  Runner,
  run,
  tool,
  UserError,
} from 'flyball';
import { assistantMessage, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';
import { refusal } from './support/failures.mjs';

const agent = (options) => new Agent({ name: 'A', ...options });
const aTool = (options) => tool({ name: 't', description: '', parameters: z.object({}), execute() {}, ...options });
const cyclic = { type: 'object', properties: {} };
cyclic.properties.self = cyclic;

for (const [make, message] of [
  [() => new Agent(), /must have a name/],
  [() => agent({ name: ' ' }), /must have a name/],
  [() => agent({ instruction: 'x' }), /Agent 'A'.*`instruction`.*Did you mean `instructions`/],
  [() => agent({ output_type: 'text' }), /Did you mean `outputType`/],
  [() => agent({ maxTurns: 3 }), /`maxTurns` is not supported.*the options are name, instructions/],
  [() => agent({ instructions: 5 }), /`instructions` must be a string or a function, not 5/],
  [() => agent({ tools: [() => {}] }), /`tools` must be an array of function tools/],
  [() => agent({ tools: [{ type: 'shell', name: 'shell' }] }), /`tools` must be/],
  [() => agent({ handoffs: [undefined] }), /`handoffs` must be an array of agents/],
  [() => agent({ inputGuardrails: [{ name: 'g', run() {} }] }), /name, execute/],
  [() => agent({ toolUseBehavior: 'stop' }), /"stop_on_first_tool"/],
  [() => agent({ outputType: 'json' }), /`outputType` must be "text"/],
  [() => agent({ outputType: { type: 'object' } }), /json_schema/],
  [() => agent({ outputType: z.string() }), /must describe an object/],
  [() => agent({ mcpConfig: { strict: true } }), /mcpConfig.*`strict`/],
  [() => agent({ modelSettings: { max_tokens: 5 } }), /Did you mean `maxTokens`/],
  [() => agent({ modelSettings: { temperature: Number.NaN } }), /finite number, not NaN/],
  [() => agent({ modelSettings: { retry: { maxRetries: -1 } } }), /retry.*integer from 0/],
  [() => agent({ modelSettings: { retry: { backoff: { delay: 1 } } } }), /backoff.*`delay`/],
  [() => agent({ modelSettings: { preserveRawUsage: true } }), /`preserveRawUsage` must be false/],
  [() => agent().clone({ tool: [] }), /Did you mean `tools`/],
  [() => agent().asTool({ name: 'x' }), /asTool.*`name`/],
  [() => agent().asTool({ maxTurns: 2.5 }), /`maxTurns` must be/],
  [() => agent().asTool({ runOptions: { maxTurn: 2 } }), /Did you mean `maxTurns`/],
  [() => agent().asTool({ runConfig: { sandbox: {} } }), /`sandbox`/],
  [() => agent().asTool({ resumeState: { contextStrategy: 'replace' } }), /must be "merge"/],
  [() => agent().asTool({ onStreamMaxPendingEvents: 5 }), /must be null/],
  [() => tool(), /must be an object/],
  [() => aTool({ execute: undefined }), /Tool 't': `execute` must be a function/],
  [() => aTool({ timeout: 5 }), /Did you mean `timeoutMs`/],
  ...[0, -1, 2 ** 31, Infinity, '5'].map((timeoutMs) => [() => aTool({ timeoutMs }), /`timeoutMs` must be a number/]),
  ...['deferLoading', 'allowedCallers', 'customDataExtractor'].map((key) => [
    () => aTool({ [key]: true }),
    /not supported/,
  ]),
  [() => aTool({ parameters: undefined }), /must describe an object/],
  [() => aTool({ parameters: { city: z.string() } }), /must describe an object/],
  [() => aTool({ parameters: z.object({ at: z.date() }) }), /Date cannot be represented/],
  [() => aTool({ parameters: cyclic }), /cannot be sent/],
  [() => aTool({ parameters: { type: 'object', allOf: [] } }), /`allOf`.*strict: false/],
  [() => aTool({ parameters: { type: 'object', properties: { a: { $ref: '#/nowhere' } } } }), /leads nowhere/],
  [() => aTool({ inputGuardrails: [{ name: 'g', run() {}, runInParallel: false }] }), /`runInParallel` is not/],
  [() => defineToolInputGuardrail({ name: 'g', execute() {} }), /`execute` is not supported/],
  [() => defineToolOutputGuardrail({ name: 'g' }), /`run` must be a function/],
  [() => defineOutputGuardrail({ name: 'g', execute() {}, runInParallel: true }), /`runInParallel` is not/],
  [() => handoff(undefined), /must be an Agent/],
  [() => handoff(agent(), { toolName: 'x' }), /toolNameOverride/],
  [() => handoff(agent(), { inputType: z.object({}) }), /provide `onHandoff`/],
  [() => new MemorySession({ items: [] }), /initialItems/],
  [() => new RunContext().approveTool('call_1'), /interruptions/],
  [() => new RunContext().rejectTool({}, { always: true }), /alwaysReject/],
  [() => new Runner({ sandbox: {} }), /`sandbox`/],
]) {
  test(`refuses ${String(make).slice(6).replace(/\s+/g, ' ')}`, () => assert.throws(make, refusal(message)));
}

for (const options of [
  { sandbox: {} },
  { max_turns: 3 },
  { signal: {} },
  { session: {} },
  { errorHandlers: { maxTurn() {} } },
  { errorHandlers: { maxTurns: 'Sorry' } },
  { toolExecution: { maxFunctionToolConcurrency: 0 } },
  { toolExecution: { concurrency: 2 } },
  { toolNotFoundBehavior: 'ignore' },
  { callModelInputFilter: true },
]) {
  test(`run refuses ${JSON.stringify(options)} before any model call`, async () => {
    const model = ScriptedModel.repeating([assistantMessage('Hi')]);
    await assert.rejects(run(agent({ model }), 'Go', options), UserError);
    assert.equal(model.calls.length, 0);
  });
}

test('an option set to undefined counts as left out', () => {
  assert.equal(agent({ sandbox: undefined, instructions: undefined }).instructions, '');
});

test('a message does not print what an object holds', () => {
  assert.throws(() => agent({ tools: { apiKey: 'sk-secret' } }), refusal(/not this object\.$/));
});

test('several replies to one request are refused, since together they could pass a token limit', () => {
  const agentWith = (providerData) => () => new Agent({ name: 'A', modelSettings: { providerData } });
  assert.throws(agentWith({ n: 3 }), { name: 'UserError', message: /providerData.n` must be 1/ });
  assert.throws(agentWith({ generationConfig: { candidateCount: 2 } }), { name: 'UserError' });
  assert.doesNotThrow(agentWith({ n: 1 }));
});
