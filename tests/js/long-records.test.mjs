// Long records leave the wasm as bytes, and after a long input the report is made at once. Neither may show.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RunState, run } from 'flyball';
import { agentOn, spyTool } from './support/agents.mjs';
import { call, say, scriptedChat, toolResults } from './support/chat.mjs';

test('long and short results of any script come back whole, live and from saved text', async () => {
  const texts = ['\ufeff荷物📦"\n'.repeat(2000), 'short', `${'a'.repeat(9000)}é`, '\u0001\\'.repeat(3000)];
  const server = scriptedChat([...texts.map((_, at) => call('read', { at })), say('Done')]);
  const agent = agentOn(server, [spyTool('read', ({ at }) => texts[at])]);
  const { state } = await run(agent, 'Go');
  const restored = await RunState.fromString(agent, state.toString());
  const resultsIn = ({ history }) => history.flatMap(({ output }) => output?.text ?? []);
  assert.deepEqual([toolResults(server.requests.at(-1)), resultsIn(state), resultsIn(restored)], [texts, texts, texts]);
});

for (const length of [1, 32, 33, 500]) {
  test(`after ${length} items of input, the result's report is that of its saved state`, async () => {
    const agent = agentOn(scriptedChat([call('work', { step: 1 }), say('Done')]), [spyTool('work')]);
    const input = Array.from({ length }, (_, at) => ({ role: 'user', content: `Message ${at}` }));
    const { finalOutput, report, state, lastAgent } = await run(agent, input);
    assert.deepEqual([finalOutput, lastAgent, report.reason, report.effects.length], ['Done', agent, 'completed', 1]);
    assert.deepEqual(report, (await RunState.fromString(agent, state.toString())).report);
  });
}
