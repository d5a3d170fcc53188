// Every kind of exit, each after one finished tool call.
import { z } from 'zod';
import { agentOn, never, spyTool } from './agents.mjs';
import { call, fail, KEY, partial, refuse, say, scriptedChat, silence } from './chat.mjs';

const broken = () => {
  throw new RangeError('Broken');
};
const tripped = [{ name: 'strict', execute: async () => ({ tripwireTriggered: true, outputInfo: null }) }];
const pay = call('pay');

/** `name` is the error's, if there is one. `tool` and `agent` are options of the tool `pay` and of the agent. */
export const ENDINGS = {
  'an answer': { reason: 'completed', reply: say('Done') },
  'an answer after a tool timed out': { reason: 'completed', reply: pay, tool: { timeoutMs: 5 } },
  'max turns': { reason: 'max_turns', name: 'MaxTurnsExceededError', options: { maxTurns: 1 } },
  'a handled stop': { reason: 'max_turns', options: { maxTurns: 1, errorHandlers: { maxTurns: () => 'Sorry.' } } },
  'a limit': {
    reason: 'limit',
    name: 'LimitExceededError',
    options: { limits: { totalTurns: 1, durationMs: 3_600_000, idleMs: 3_600_000 } },
  },
  'an approval': { reason: 'interrupted', reply: pay, tool: { needsApproval: true } },
  'an abort in a tool': { reason: 'aborted', name: 'AbortError', reply: pay, aborts: true },
  'an abort in a request': { reason: 'aborted', name: 'AbortError', reply: silence, aborts: true },
  'an abort before a retry': {
    reason: 'aborted',
    name: 'AbortError',
    reply: fail(503, 'Busy', { 'retry-after': '59' }),
    aborts: true,
  },
  'a server that repeats the key': { name: 'ModelProviderError', reply: fail(401, `Incorrect API key: ${KEY}`) },
  'a network failure that names the key': {
    name: 'ModelProviderError',
    reply: () => Promise.reject(new TypeError(`Invalid header: Bearer ${KEY}`)),
    agent: { modelSettings: { retry: { maxRetries: 0 } } },
  },
  'a cut reply': {
    name: 'ModelProviderError',
    reply: partial('So', 'reset'),
    agent: { modelSettings: { retry: { maxRetries: 0 } } },
  },
  'a full context': {
    name: 'ContextOverflowError',
    reply: fail(400, "This model's maximum context length is 8 tokens"),
  },
  'a model timeout': { name: 'ModelTimeoutError', reply: silence, agent: { modelSettings: { timeoutMs: 1000 } } },
  'a truncated answer': { name: 'OutputTruncatedError', reply: say('So', 'length') },
  'a refusal': { name: 'ModelRefusalError', reply: refuse('No.') },
  'an invented tool': { name: 'ModelBehaviorError', reply: call('invented') },
  'an unfit answer': { name: 'ModelBehaviorError', reply: say('many'), agent: { outputType: z.object({}) } },
  'a tool timeout': {
    name: 'ToolTimeoutError',
    reply: pay,
    tool: { timeoutMs: 5, timeoutBehavior: 'raise_exception' },
  },
  'a callback of a tool that throws': { name: 'ToolCallError', reply: pay, tool: { needsApproval: broken } },
  'a guardrail': { name: 'OutputGuardrailTripwireTriggered', reply: say('Done'), agent: { outputGuardrails: tripped } },
  'a handler that throws': { name: 'RangeError', options: { maxTurns: 1, errorHandlers: { maxTurns: broken } } },
};

/** The arguments of a `run` that ends in this way. */
export function staged({ reply, tool, agent, options, aborts }) {
  const controller = new AbortController();
  const second = (...request) => {
    if (aborts) setImmediate(() => controller.abort());
    return reply(...request);
  };
  const server = scriptedChat([call('read'), second, say('Done')]);
  const tools = [spyTool('read'), spyTool('pay', never, tool)];
  return [agentOn(server, tools, agent), 'Go', { ...options, signal: controller.signal }];
}
