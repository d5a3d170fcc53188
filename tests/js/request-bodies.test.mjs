import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openaiChat, run } from 'flyball';
import { agentOn, spyTool } from './support/agents.mjs';
import { call, say, scriptedChat } from './support/chat.mjs';

// Around a long history, each request is built in the place of the last.
for (const prompt of ['Go', 'Go. '.repeat(20_000)]) {
  test(`a body that \`fetch\` was given stays as it was, with a prompt of ${prompt.length}`, async (t) => {
    const [server, bodies] = [scriptedChat([call('read'), call('read'), say('Done')]), []];
    t.mock.method(globalThis, 'fetch', (url, init) => {
      bodies.push(init.body);
      return server.model.fetch(url, { ...init, body: new TextDecoder().decode(init.body) });
    });
    const lengths = [3000, 1, 500];
    const model = openaiChat('scripted', { baseURL: 'http://127.0.0.1/v1' });
    const instructions = () => 'x'.repeat(lengths[bodies.length]);
    await run(agentOn({ model }, [spyTool('read')], { instructions }), prompt);
    const kept = bodies.map((body) => JSON.parse(new TextDecoder().decode(body.buffer)));
    assert.deepEqual(kept, server.requests);
    assert.deepEqual(
      kept.map(({ messages }) => [messages[0].content.length, messages[1].content, messages.length]),
      lengths.map((length, turn) => [length, prompt, 2 + 2 * turn]),
    );
  });
}
