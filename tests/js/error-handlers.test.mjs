import assert from 'node:assert/strict';
import {
  LimitExceededError,
  LoopDetectedError,
  MaxTurnsExceededError,
  ModelBehaviorError,
  ModelProviderError,
  ModelRefusalError,
  OutputTruncatedError,
  UserError,
} from 'flyball';
import { z } from 'zod';
import { agentOn, spyTool } from './support/agents.mjs';
import { call, fail, refuse, say, scriptedChat } from './support/chat.mjs';
import { testBothWays } from './support/runs.mjs';

const again = call('search');
const outputType = z.object({ total: z.number() });
const STOPS = {
  maxTurns: { reply: again, options: { maxTurns: 2 }, type: MaxTurnsExceededError, reason: 'max_turns' },
  limit: { reply: again, options: { limits: { toolCalls: 1 } }, type: LimitExceededError, reason: 'limit' },
  loop: { reply: again, options: { loopDetection: 'stop' }, type: LoopDetectedError, reason: 'loop' },
  modelRefusal: { reply: refuse('No.'), type: ModelRefusalError, reason: 'error' },
  invalidFinalOutput: { reply: say('many'), config: { outputType }, type: ModelBehaviorError, reason: 'error' },
  outputTruncated: { reply: say('It is', 'length'), type: OutputTruncatedError, reason: 'error' },
};

const alwaysReplying = (reply, config) =>
  agentOn(
    scriptedChat(() => reply),
    [spyTool('search', () => 'No match.')],
    config,
  );

for (const [kind, { reply, options, config, type, reason }] of Object.entries(STOPS)) {
  testBothWays(`${kind} goes to its own handler, else to the default one, else is thrown`, async (exitOf) => {
    const agent = alwaysReplying(reply, config);
    const finalOutput = config ? { total: 0 } : 'Sorry.';
    for (const key of [kind, 'default']) {
      const heard = [];
      const handler = async (input) => heard.push(input) && { finalOutput };
      const errorHandlers = { default: () => assert.fail('The default handler was called.'), [key]: handler };
      const { result, report } = await exitOf(agent, 'Go', { ...options, errorHandlers });
      assert.deepEqual(result.finalOutput, finalOutput);
      assert.equal(report.reason, reason);
      assert.equal(heard.length, 1);
      assert.ok(heard[0].error instanceof type);
      assert.deepEqual([heard[0].report.reason, heard[0].report.effects], [reason, report.effects]);
    }
    assert.ok((await exitOf(agent, 'Go', options)).error instanceof type);
  });
}

const stopped = (exitOf, maxTurns, config) =>
  exitOf(alwaysReplying(again, config), 'Go', { maxTurns: 1, errorHandlers: { maxTurns } });

testBothWays('a bare string is the output, and ends the history unless that is switched off', async (exitOf) => {
  const bare = await stopped(exitOf, ({ report }) => `Stopped after ${report.turns}.`);
  assert.equal(bare.result.finalOutput, 'Stopped after 1.');
  assert.equal(bare.result.history.at(-1).content[0].text, 'Stopped after 1.');

  const hidden = await stopped(exitOf, () => ({ finalOutput: 'Sorry.', includeInHistory: false }));
  assert.equal(hidden.result.finalOutput, 'Sorry.');
  assert.equal(hidden.result.history.at(-1).type, 'function_call_result');
});

testBothWays('a handler that returns nothing lets the error through', async (exitOf) => {
  assert.ok((await stopped(exitOf, () => {})).error instanceof MaxTurnsExceededError);
});

testBothWays("a handler's own failure keeps what the run did", async (exitOf) => {
  const thrown = await stopped(exitOf, () => Promise.reject(new RangeError('Broken handler')));
  const shapeless = await stopped(exitOf, () => 42);
  const unfit = await stopped(exitOf, () => ({ finalOutput: { total: 'many' } }), { outputType });
  assert.ok(thrown.error instanceof RangeError);
  assert.ok(shapeless.error instanceof UserError);
  assert.match(unfit.error.message, /^Invalid run error handler finalOutput/);
  for (const { report } of [thrown, shapeless, unfit]) assert.equal(report.effects[0].status, 'ok');
});

testBothWays("the default handler does not hide a provider's failure", async (exitOf) => {
  const { error } = await exitOf(alwaysReplying(fail(401, 'Bad key')), 'Go', {
    errorHandlers: { default: () => 'Ok' },
  });
  assert.ok(error instanceof ModelProviderError);
  assert.equal(error.status, 401);
});

testBothWays('the state of a handled stop resumes', async (exitOf) => {
  const server = scriptedChat([again, say('Found it.')]);
  const search = spyTool('search');
  const agent = agentOn(server, [search]);
  const { state } = await exitOf(agent, 'Go', { maxTurns: 1, errorHandlers: { maxTurns: () => 'Sorry.' } });
  const { result, report } = await exitOf(agent, state, { maxTurns: 2 });
  assert.deepEqual([result.finalOutput, report.reason, search.seen.length], ['Found it.', 'completed', 1]);
  assert.equal(server.requests[1].messages.at(-1).role, 'tool');
});
