import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import {
  Agent,
  handoff,
  MaxTurnsExceededError,
  MemorySession,
  RunContext,
  RunToolApprovalItem,
  retryPolicies,
  run,
  tool,
  Usage,
  user,
} from 'flyball';
import { assistantMessage, functionCall, modelResponder, modelStream, ScriptedModel } from 'flyball/testing';

const search = tool({ name: 'search', description: '', parameters: { type: 'object' }, execute: () => 'Nothing' });

test('an agent that always calls a tool stops at N', async () => {
  const model = ScriptedModel.repeating([functionCall('search')]);
  const error = await run(new Agent({ name: 'A', model, tools: [search] }), 'Go', { maxTurns: 3 }).catch((e) => e);
  assert.ok(error instanceof MaxTurnsExceededError);
  assert.equal(model.calls.length, 3);
  assert.equal(new Set(error.report.effects.map((effect) => effect.callId)).size, 3);
});

test('a scripted model names each misuse', async () => {
  for (const [step, reason] of [
    ['Hi', 'invalid_input'],
    [assistantMessage('Hi'), 'unknown_step_type'],
    [{ output: [] }, 'invalid_response'],
    [modelResponder(), 'missing_responder'],
    [modelStream(5), 'invalid_stream'],
  ]) {
    assert.throws(() => new ScriptedModel([[], step]), {
      name: 'InvalidScriptedModelStepError',
      reason,
      inputIndex: 1,
    });
  }
  const model = new ScriptedModel([modelStream([])]);
  assert.throws(() => model.assertComplete(), { remainingSteps: 1 });
  await assert.rejects(model.getResponse({ signal: AbortSignal.abort() }), { name: 'AbortError' });
  await assert.rejects(model.getResponse({}), { reason: 'incompatible_call' });
  await assert.rejects(model.getResponse({}), { name: 'UnexpectedModelCallError', callIndex: 1 });
});

test('a clone of a subclass takes the options, and neither its fields nor its listeners', () => {
  class Special extends Agent {
    extra = 1;
  }
  const original = new Special({ name: 'A', tools: [search] }).on('agent_end', assert.fail);
  const clone = original.clone({ name: 'B' });
  assert.deepEqual([clone.name, clone.tools, clone.emit('agent_end')], ['B', [search], false]);
  assert.ok(original instanceof Agent && !(clone instanceof Special));
});

test('listeners may change the list while an event is sent', () => {
  const agent = new Agent({ name: 'A' });
  const heard = [];
  agent.once('agent_end', () => agent.on('agent_end', () => heard.push('added')));
  agent.on('agent_end', () => heard.push('second'));
  agent.emit('agent_end');
  agent.emit('agent_end');
  assert.deepEqual(heard, ['second', 'second', 'added']);
});

test("an async listener's failure is logged instead of ending the process", async (t) => {
  const logged = t.mock.method(console, 'error', () => {});
  new Agent({ name: 'A' }).on('agent_end', async () => assert.fail('late')).emit('agent_end');
  await tick();
  assert.equal(logged.mock.calls[0].arguments[0].message, 'late');
});

test('a handoff cloned to another agent keeps its callback and name', async () => {
  const [b, c] = [new Agent({ name: 'B' }), new Agent({ name: 'C' })];
  let called = 0;
  const clone = handoff(b, { onHandoff: () => called++ }).clone({ agent: c, toolName: undefined });
  assert.equal(await clone.onInvokeHandoff(new RunContext(), '{}'), c);
  assert.deepEqual([called, clone.toolName, clone.agentName], [1, 'transfer_to_B', 'C']);
});

test('the newest decision that covers a call wins', () => {
  const context = new RunContext();
  const item = (callId) => new RunToolApprovalItem(functionCall('pay', {}, { callId }), new Agent({ name: 'A' }));
  context.approveTool(item('1'), { alwaysApprove: true });
  context.rejectTool(item('2'), { message: 'No' });
  const asked = [
    ['pay', '2'],
    ['pay', '3'],
    ['other', '1'],
  ].map(([toolName, callId]) => context.isToolApproved({ toolName, callId }));
  assert.deepEqual(asked, [false, true, undefined]);
  assert.equal(context.getRejectionMessage('pay', '2'), 'No');
});

test('a memory session shares no object with its callers', async () => {
  const item = user('Hi');
  const session = new MemorySession();
  await session.addItems([item]);
  item.content[0].text = 'Changed';
  (await session.getItems())[0].content.pop();
  assert.deepEqual(await session.getItems(5), [user('Hi')]);
  assert.deepEqual(await session.getItems(0), []);
  assert.notEqual(await session.getSessionId(), await new MemorySession().getSessionId());
});

test('usage adds up, and one estimate marks the total', () => {
  const total = new Usage();
  total.add(new Usage({ input_tokens: 3, output_tokens: 4, input_tokens_details: { cached_tokens: 1 } }));
  assert.equal(total.estimated, undefined);
  total.add(new Usage({ inputTokens: 1, estimated: true }));
  assert.deepEqual([total.requests, total.totalTokens, total.estimated], [2, 8, true]);
  assert.deepEqual(
    total.requestUsageEntries.map((entry) => entry.inputTokensDetails),
    [{ cached_tokens: 1 }, {}],
  );
  assert.deepEqual(Usage.fromJSON(JSON.parse(JSON.stringify(total))), total);
});

test('retry policies combine, and advice against retrying overrules', async () => {
  const { all, any, httpStatus, never, providerSuggested, retryAfter } = retryPolicies;
  const failure = { normalized: { statusCode: 429, retryAfterMs: 50 } };
  const decide = async (policy, providerAdvice) => {
    const decision = await policy({ ...failure, providerAdvice });
    return decision.retry ? (decision.delayMs ?? 'soon') : 'never';
  };
  assert.equal(await decide(any(never(), httpStatus([429]), retryAfter())), 'soon');
  assert.equal(await decide(all(retryAfter(), httpStatus([429]))), 50);
  assert.equal(await decide(all(retryAfter(), httpStatus([500]))), 'never');
  assert.equal(await decide(any(retryAfter(), providerSuggested()), { suggested: false }), 'never');
});

test('every exported class and function has the name that it is exported by', async () => {
  for (const entry of ['flyball', 'flyball/testing', 'flyball/flows', 'flyball/stores']) {
    const exported = [await import(entry), createRequire(import.meta.url)(entry)].flatMap(Object.entries);
    const misnamed = exported.filter(([key, it]) => it?.prototype && it.name !== key);
    assert.deepEqual(misnamed, []);
  }
});
