import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { RunState } from 'flyball';
import { agentOn } from './support/agents.mjs';
import { say, scriptedChat } from './support/chat.mjs';
import { ENDINGS, staged } from './support/endings.mjs';
import { inOwnProcess, testBothWays } from './support/runs.mjs';

const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;

for (const [what, ending] of Object.entries(ENDINGS)) {
  testBothWays(`${what} leaves a state and a report, and no key, timer or listener`, async (exitOf, t) => {
    const [agent, input, options] = staged(ending);
    const timersBefore = timers();
    const { error, state, report } = await exitOf(agent, input, options);
    assert.equal(error?.name, ending.aborts && t.stream ? undefined : ending.name);
    assert.equal(report.reason, ending.reason ?? 'error');
    assert.deepEqual([report.effects[0].tool, report.effects[0].status], ['read', 'ok']);
    assert.ok(report.diagnosis && report.runId);
    assert.ok(timers() <= timersBefore);
    assert.equal(getEventListeners(options.signal, 'abort').length, 0);

    const restored = await RunState.fromString(agent, state.toString());
    assert.deepEqual([restored.history, restored.report], [state.history, report]);
  });
}

testBothWays('the process ends by itself after every kind of exit', async (_exitOf, { stream }) => {
  const reasons = Object.values(ENDINGS).map((ending) => ending.reason ?? 'error');
  assert.deepEqual(await inOwnProcess('ending-process.mjs', stream ? 'streamed' : 'plain'), reasons);
});

testBothWays('whatever a callback throws comes out with the state of its own run', async (exitOf) => {
  const shared = new RangeError('Shared');
  for (const thrown of ['text', undefined, Object.freeze(new RangeError('Frozen')), shared, shared]) {
    const agent = agentOn(scriptedChat([say('Hello')]), [], { instructions: () => Promise.reject(thrown) });
    const input = `Input ${Math.random()}`;
    const { error, state } = await exitOf(agent, input);
    assert.ok(error instanceof (thrown instanceof Error ? RangeError : Error));
    assert.equal(state.input, input);
  }
});
