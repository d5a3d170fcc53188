import assert from 'node:assert/strict';
import { MemorySession } from 'flyball';
import { memoryStore } from 'flyball/stores';
import { agentOn, never } from './support/agents.mjs';
import { say, scriptedChat } from './support/chat.mjs';
import { testBothWays } from './support/runs.mjs';

const sessionWith = (methods) => ({ session: Object.assign(new MemorySession(), methods) });
const storeWith = (methods) => ({ store: { ...memoryStore(), ...methods }, runId: 'r' });

const HANGS = {
  'a session that never loads': () => sessionWith({ getItems: never }),
  'a session that never saves': () => sessionWith({ addItems: never }),
  'a store that never reads': () => storeWith({ read: never }),
  'a store that never writes': () => storeWith({ append: never }),
  'a store that stops writing': () => storeWith({ append: async (_, index) => index === 0 || never() }),
};

for (const [name, hang] of Object.entries(HANGS)) {
  testBothWays(`a time limit ends a run with ${name}`, async (exitOf) => {
    const stopAt = async (limit) => {
      const { error } = await exitOf(agentOn(scriptedChat([say('Hi')])), 'Hi', { ...hang(), limits: { [limit]: 300 } });
      assert.deepEqual([error?.name, error?.report.limit], ['LimitExceededError', limit]);
    };
    await Promise.all(['durationMs', 'idleMs'].map(stopAt));
  });
}

testBothWays('a run that is aborted while its session hangs does not pass for saved', async (exitOf) => {
  const controller = new AbortController();
  const addItems = () => {
    controller.abort();
    return never();
  };
  const options = { ...sessionWith({ addItems }), signal: controller.signal };
  assert.equal((await exitOf(agentOn(scriptedChat([say('Hi')])), 'Hi', options)).report.reason, 'aborted');
});
