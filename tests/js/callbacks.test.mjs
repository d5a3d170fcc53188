// Every kind of callback is made to throw, to hang and to call `run`, while another run is in the middle of a tool call.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Agent, handoff, MemorySession, Runner, run, tool } from 'flyball';
import { assistantMessage, modelError, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';
import { call, never } from './support/agents.mjs';

const done = [assistantMessage('Done')];
const aTool = (options) =>
  tool({ name: 'act', description: '', parameters: z.object({}), execute: () => 'ok', ...options });
const anAgent = (options, ...steps) => new Agent({ name: 'A', model: new ScriptedModel([...steps, done]), ...options });
const withTool = (options) => anAgent({ tools: [aTool(options)] }, call('act'));
const withHandoff = (options) =>
  anAgent({ handoffs: [handoff(anAgent({ name: 'B' }), options)] }, call('transfer_to_B'));
const withNested = (options) => anAgent({ tools: [anAgent({ name: 'B' }).asTool(options)] }, call('B', { input: 'x' }));
const withSession = (methods) => [anAgent(), { session: Object.assign(new MemorySession(), methods) }];
const withServer = (members) => {
  const listTools = async () => [{ name: 'act', inputSchema: { type: 'object', properties: {} } }];
  return anAgent({ mcpServers: [{ name: 's', listTools, callTool: async () => [], ...members }] }, call('act'));
};
const passes = { tripwireTriggered: false };
const allows = { behavior: { type: 'allow' } };

// Each takes `spoil`, which makes a callback that misbehaves and then, if it can, returns the given value.
// Each gives an agent, or an agent and run options.
const awaited = {
  instructions: (spoil) => anAgent({ instructions: spoil('Be brief') }),
  prompt: (spoil) => anAgent({ prompt: spoil({ promptId: 'p' }) }),
  execute: (spoil) => withTool({ execute: spoil('ok') }),
  'schema check': (spoil) => withTool({ parameters: z.object({}).refine(spoil(true)) }),
  needsApproval: (spoil) => withTool({ needsApproval: spoil(false) }),
  isEnabled: (spoil) => withTool({ isEnabled: spoil(true) }),
  errorFunction: (spoil) => withTool({ execute: assert.fail, errorFunction: spoil('Failed') }),
  timeoutErrorFunction: (spoil) => withTool({ execute: never, timeoutMs: 1, timeoutErrorFunction: spoil('Late') }),
  reconcile: (spoil) =>
    anAgent({ tools: [aTool({ timeoutMs: 50, execute: never, reconcile: spoil('Found') })] }, call('act'), call('act')),
  'tool input guardrail': (spoil) => withTool({ inputGuardrails: [{ name: 'g', run: spoil(allows) }] }),
  'tool output guardrail': (spoil) => withTool({ outputGuardrails: [{ name: 'g', run: spoil(allows) }] }),
  'input guardrail': (spoil) => anAgent({ inputGuardrails: [{ name: 'g', execute: spoil(passes) }] }),
  'output guardrail': (spoil) => anAgent({ outputGuardrails: [{ name: 'g', execute: spoil(passes) }] }),
  'output check': (spoil) => anAgent({ outputType: z.object({}).refine(spoil(true)) }, [assistantMessage('{}')]),
  toolUseBehavior: (spoil) => withTool().clone({ toolUseBehavior: spoil({ isFinalOutput: false }) }),
  onHandoff: (spoil) => withHandoff({ onHandoff: spoil() }),
  'handoff isEnabled': (spoil) => withHandoff({ isEnabled: spoil(true) }),
  'handoff inputFilter': (spoil) =>
    withHandoff({ inputFilter: spoil({ inputHistory: 'Go', preHandoffItems: [], newItems: [] }) }),
  inputBuilder: (spoil) => withNested({ inputBuilder: spoil('Built') }),
  customOutputExtractor: (spoil) => withNested({ customOutputExtractor: spoil('Extracted') }),
  onStream: (spoil) => withNested({ onStream: spoil() }),
  callModelInputFilter: (spoil) => [anAgent(), { callModelInputFilter: spoil({ input: [] }) }],
  toolErrorFormatter: (spoil) => [
    anAgent({}, call('missing')),
    { toolNotFoundBehavior: 'return_error_to_model', toolErrorFormatter: spoil('No') },
  ],
  'error handler': (spoil) => [withTool(), { maxTurns: 1, errorHandlers: { maxTurns: spoil('Enough') } }],
  sessionInputCallback: (spoil) => [anAgent(), { session: new MemorySession(), sessionInputCallback: spoil([]) }],
  'session getItems': (spoil) => withSession({ getItems: spoil([]) }),
  'session addItems': (spoil) => withSession({ addItems: spoil() }),
  'model getResponse': (spoil) =>
    anAgent({ model: { getResponse: spoil({ output: done }), getStreamedResponse: assert.fail } }),
  'model provider': (spoil) => [
    anAgent({ model: 'm' }),
    { config: { modelProvider: { getModel: spoil(new ScriptedModel([done])) } } },
  ],
  'retry policy': (spoil) =>
    anAgent(
      { modelSettings: { retry: { maxRetries: 1, policy: spoil({ retry: true, delayMs: 0 }) } } },
      modelError(new Error('Busy')),
    ),
  'MCP listTools': (spoil) => anAgent({ mcpServers: [{ name: 's', listTools: spoil([]), callTool: assert.fail }] }),
  'MCP callTool': (spoil) => withServer({ callTool: spoil([]) }),
  'MCP toolFilter': (spoil) => withServer({ toolFilter: spoil(true) }),
};
const listeners = {
  agent_start: (spoil) => anAgent().on('agent_start', spoil()),
  agent_end: (spoil) => anAgent().on('agent_end', spoil()),
  agent_handoff: (spoil) => withHandoff().on('agent_handoff', spoil()),
  agent_tool_start: (spoil) => withTool().on('agent_tool_start', spoil()),
  agent_tool_end: (spoil) => withTool().on('agent_tool_end', spoil()),
};
/** These fail only their own step: the model is told, or nobody need be. */
const survivable = [
  'execute',
  'schema check',
  'reconcile',
  'inputBuilder',
  'customOutputExtractor',
  'onStream',
  'MCP callTool',
];

/** Runs a scene beside a bystander, checks what holds for every exit, and returns the result or the error. */
async function exitOf(scene, misbehave, signal) {
  let release;
  const gate = new Promise((resolve) => {
    release = resolve;
  });
  const bystander = run(withTool({ execute: () => gate }), 'Wait');

  let reached = 0;
  const spoil = (value) => () => {
    reached++;
    return misbehave(value);
  };
  const [agent, { config, ...options } = {}] = [scene(spoil)].flat();
  const exit = await new Runner(config).run(agent, 'Go', { ...options, signal }).catch((error) => error);
  release('ok');
  assert.ok(reached > 0, exit);
  assert.ok(exit.report.diagnosis !== undefined && exit.report.lastAgent, exit);
  const ids = (type) => exit.state.history.filter((item) => item.type === type).map((item) => item.callId);
  assert.deepEqual(ids('function_call_result'), ids('function_call'));

  const { finalOutput, report } = await bystander;
  assert.deepEqual([finalOutput, report.turns, report.effects.map((effect) => effect.status)], ['Done', 2, ['ok']]);
  return exit;
}

for (const [name, scene] of Object.entries({ ...awaited, ...listeners })) {
  describe(name, { timeout: 20_000 }, () => {
    for (const [what, thrown] of [
      ['an error', () => new Error('Spoiled')],
      ['a frozen error', () => Object.freeze(new Error('Spoiled'))],
      ['undefined', () => undefined],
      ['an object that cannot be printed', () => Object.create(null)],
    ]) {
      test(`throws ${what}`, async () => {
        const exit = await exitOf(scene, () => {
          throw thrown();
        });
        assert.equal(exit.report.reason, survivable.includes(name) ? 'completed' : 'error');
      });
    }

    test('never settles', async () => {
      const controller = new AbortController();
      const hang = () => {
        if (name in awaited) setTimeout(() => controller.abort());
        return never();
      };
      const { report } = await exitOf(scene, hang, controller.signal);
      // Listeners are not awaited.
      assert.equal(report.reason, name in listeners ? 'completed' : 'aborted');
    });

    test('calls run again', async () => {
      const inner = [];
      const plain = await exitOf(scene, (value) => value);
      const { report } = await exitOf(scene, async (value) => {
        inner.push(run(withTool(), 'Inside'));
        await inner.at(-1);
        return value;
      });
      const figures = ({ reason, turns, toolCalls, usage }) => [reason, turns, toolCalls, usage.requests];
      assert.notEqual(report.reason, 'error');
      assert.deepEqual(figures(report), figures(plain.report));
      for (const result of await Promise.all(inner)) assert.deepEqual(figures(result.report), ['completed', 2, 1, 2]);
    });
  });
}

test('a callback that hangs with no signal to end it times out', async (t) => {
  await run(anAgent(), 'Load the wasm');
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const hang = () => {
    const clock = setInterval(() => t.mock.timers.tick(60_000));
    t.after(() => clearInterval(clock));
    return never();
  };
  const error = await run(withTool({ needsApproval: hang }), 'Go').catch((error) => error);
  assert.deepEqual([error.name, error.report.effects[0].status], ['CallbackTimeoutError', 'not_run']);
  assert.match(error.message, /needsApproval/);
});
