// Oversized and malformed things that a model, a server or a tool can send.
import assert from 'node:assert/strict';
import { AgentsError, ModelProviderError, RunState, tool } from 'flyball';
import { z } from 'zod';
import { agentOn, never, spyTool } from './support/agents.mjs';
import { call, calls, delta, say, scriptedChat, servedChat, toolResults } from './support/chat.mjs';
import { statuses, testBothWays } from './support/runs.mjs';

const nested = (depth) => `{"list":${'['.repeat(depth)}${']'.repeat(depth)}}`;
const manyCalls = (length) => calls(Array.from({ length }, (_, id) => ['read', { id }]));

/** Has the model call `tool` once, and gives what it read. */
async function callOnce(exitOf, tool, args, server = scriptedChat([call(tool.name, args), say('Done')])) {
  const agent = agentOn(server, [tool]);
  const { result, state, report } = await exitOf(agent, 'Go');
  assert.equal(result.finalOutput, 'Done');
  assert.deepEqual((await RunState.fromString(agent, state.toString())).history, state.history);
  return { told: toolResults(server.requests[1])[0], status: statuses(report)[0] };
}

const SCHEMAS = {
  'a Standard Schema': z.object({ cents: z.number() }),
  'a JSON Schema': {
    type: 'object',
    properties: { cents: { type: 'number' } },
    required: ['cents'],
    additionalProperties: false,
  },
};

for (const [kind, parameters] of Object.entries(SCHEMAS)) {
  testBothWays(`arguments are checked against ${kind}, and the model gets the reason`, async (exitOf) => {
    const pay = spyTool('pay', undefined, { parameters, strict: true });
    const wrong = [
      [{ cents: 'many' }, /cents/],
      [{}, /cents/],
      ['[1]', /object/],
      ['{"cents":', /valid JSON/],
    ];
    for (const [args, reason] of wrong) {
      const { told, status } = await callOnce(exitOf, pay, args);
      assert.match(told, reason);
      assert.equal(status, 'not_run');
    }
    assert.equal(pay.seen.length, 0);
    await callOnce(exitOf, pay, { cents: 5 });
    assert.deepEqual(pay.seen[0].args, { cents: 5 });
  });
}

testBothWays('200,000 nested brackets as arguments are refused, and 90 are not', async (exitOf) => {
  const read = spyTool('read');
  for (const args of ['['.repeat(200_000), nested(200_000)]) {
    assert.match((await callOnce(exitOf, read, args)).told, /nest|deep/);
  }
  assert.equal(read.seen.length, 0);
  assert.equal((await callOnce(exitOf, read, nested(90))).status, 'ok');
});

testBothWays('a __proto__ in the arguments is only a member', async (exitOf) => {
  const read = spyTool('read');
  await callOnce(exitOf, read, '{"__proto__":{"admin":true}}');
  assert.deepEqual([read.seen[0].args.admin, {}.admin], [undefined, undefined]);
});

testBothWays('BigInt, cycles and half an emoji in a result do not break a run', async (exitOf, t) => {
  const cycle = { name: 'loop' };
  cycle.self = cycle;
  const results = [
    [{ id: 2n ** 70n }, /1180591620717411303424/],
    [cycle, /"name":"loop".*circular/],
    [`Half ${'😀'[0]} and \0\n"`, /^Half . and \0\n"$/],
    [{ half: '😀'[1] }, /half/],
    [{ type: 'text', text: `Part ${'😀'[0]}` }, /Part/],
    [undefined, /^(undefined)?$/],
  ];
  for (const [value, shown] of results) {
    const server = await servedChat(t, [call('read'), say('Done')]);
    const read = spyTool('read', () => value);
    const { told, status } = await callOnce(exitOf, read, {}, server);
    assert.match(told, shown);
    assert.equal(status, 'ok');
  }
});

testBothWays('half an emoji in the input, the instructions or a reply does not break a run', async (exitOf) => {
  const half = '😀'[0];
  const server = scriptedChat([call('read', { text: half }), say(`Done ${half}`)]);
  const { result, report } = await exitOf(agentOn(server, [spyTool('read')], { instructions: half }), `Go ${half}`);
  assert.match(result.finalOutput, /^Done .$/);
  assert.deepEqual(statuses(report), ['ok']);
});

testBothWays('a tool may throw anything', async (exitOf) => {
  for (const thrown of [undefined, null, 1n, Symbol('odd'), Object.create(null)]) {
    const read = spyTool('read', () => Promise.reject(thrown));
    assert.equal((await callOnce(exitOf, read)).status, 'error');
  }
});

testBothWays('a 20 MB result is cut to 1 MB, with a note', async (exitOf) => {
  const read = spyTool('read', () => 'x'.repeat(20_000_000));
  const { told } = await callOnce(exitOf, read);
  assert.equal(told.indexOf('\n'), 1_000_000);
  assert.match(told.slice(1_000_000), /truncated.*20000000 characters/);
});

testBothWays('maxResultBytes sets the cut, which splits no character', async (exitOf) => {
  const echo = spyTool('echo', ({ text }) => text, { maxResultBytes: 10 });
  assert.match((await callOnce(exitOf, echo, { text: '😀'.repeat(50) })).told, /^😀😀\n\[The result was truncated/u);
  assert.equal((await callOnce(exitOf, echo, { text: '0123456789' })).told, '0123456789');
});

testBothWays('a list of text parts has one limit and one note', async (exitOf) => {
  const parts = (length, text) => Array.from({ length }, () => ({ type: 'text', text }));
  const told = async (list, maxResultBytes) =>
    (
      await callOnce(
        exitOf,
        spyTool('read', () => list, { maxResultBytes }),
      )
    ).told;
  const note = (room, length) =>
    `\n[The result was truncated to its first ${room} bytes. It had ${length} characters.]`;
  assert.equal(await told(parts(200_000, 'x'.repeat(10))), 'x'.repeat(1_000_000) + note(1_000_000, 2_000_000));
  assert.equal(await told(parts(9, '荷物'), 10), `荷物荷${note(10, 18)}`);
  assert.equal(await told(parts(2, '01234'), 10), '0123401234');
});

testBothWays('what a callback says of a failure is cut as a result is', async (exitOf) => {
  const cut = 'xxxxx\n[The result was truncated to its first 5 bytes. It had 500 characters.]';
  const long = () => 'x'.repeat(500);
  const failing = spyTool('read', assert.fail, { errorFunction: long, maxResultBytes: 5 });
  const late = spyTool('read', never, { timeoutMs: 1, timeoutErrorFunction: long, maxResultBytes: 5 });
  for (const read of [failing, late]) assert.equal((await callOnce(exitOf, read)).told, cut);
});

testBothWays('images past the limit of one result are left out, unless the tool allows more', async (exitOf) => {
  const image = (data) => ({ type: 'image', image: { data, mediaType: 'image/png' } });
  const bytes = Uint8Array.from({ length: 10_000 }, (_, at) => at * 7);
  const images = [image(bytes), image('QUJD'.repeat(3_333_000)), image('QUJD')];
  const sent = async (maxResultBytes) => {
    const server = scriptedChat([call('shoot'), say('Done')]);
    const { told } = await callOnce(
      exitOf,
      spyTool('shoot', () => images, { maxResultBytes }),
      {},
      server,
    );
    return [told, server.requests[1].messages.at(-1).content.map(({ image_url }) => image_url.url.split(',')[1])];
  };
  const note = '[An image or file was left out, as a result can have only 10000000 bytes of them.]';
  assert.deepEqual(await sent(), [note, [Buffer.from(bytes).toString('base64'), 'QUJD']]);
  assert.equal((await sent(11_000_000))[1].length, 3);
});

testBothWays("a result's item has the tool's own value, until the cut ones come to 32 MB", async (exitOf) => {
  const sizes = [20_000_000, 20_000_000, 5];
  const read = spyTool('read', ({ at }) => ['x'.repeat(sizes[at])], { maxResultBytes: 20 });
  const server = scriptedChat([...sizes.map((_, at) => call('read', { at })), say('Done')]);
  const { result } = await exitOf(agentOn(server, [read]), 'Go');
  const outputs = result.newItems.filter(({ type }) => type === 'tool_call_output_item').map(({ output }) => output);
  assert.deepEqual(
    [outputs[0][0].length, outputs[1], outputs[2]],
    [sizes[0], toolResults(server.requests[2])[1], ['xxxxx']],
  );
});

testBothWays('5,000 calls in one turn are refused with none run, and 1,000 all run', async (exitOf) => {
  const read = spyTool('read');
  const { error } = await exitOf(agentOn(scriptedChat([manyCalls(5000)]), [read]), 'Go');
  assert.ok(error instanceof AgentsError);
  assert.match(error.message, /1,?000/);
  assert.equal(read.seen.length, 0);

  const { report } = await exitOf(agentOn(scriptedChat([manyCalls(1000), say('Done')]), [read]), 'Go');
  assert.deepEqual([report.reason, report.toolCalls, read.seen.length], ['completed', 1000, 1000]);
});

const MEBIBYTE = 'x'.repeat(1 << 20);
const ENDLESS = {
  body: ['application/json', '{"choices":[{"message":{"content":"', MEBIBYTE],
  event: ['text/event-stream', 'data: {"choices":[{"delta":{"content":"', MEBIBYTE],
  answer: ['text/event-stream', '', delta({ content: MEBIBYTE })],
};

for (const [what, [type, opening, piece]] of Object.entries(ENDLESS)) {
  testBothWays(`an endless ${what} is refused at its limit, and not asked for again`, async (exitOf) => {
    let sent = 0;
    function* chunks() {
      yield opening;
      while (++sent < 200) yield piece;
    }
    const server = scriptedChat(() => () => ({ headers: { 'content-type': type }, chunks: chunks() }));
    const { error } = await exitOf(agentOn(server), 'Go');
    assert.ok(error instanceof ModelProviderError);
    assert.match(error.message, /limit|MB|MiB/);
    assert.ok(sent <= 34, `${sent} MiB were read`);
    assert.equal(server.requests.length, 1);
  });
}

testBothWays('a reply nested 200,000 deep is an error', async (exitOf) => {
  const deep = ({ stream }) => ({ chunks: [stream ? `data: ${nested(200_000)}\n\n` : nested(200_000)] });
  const agent = agentOn(scriptedChat([deep]), [], { modelSettings: { retry: { maxRetries: 0 } } });
  assert.ok((await exitOf(agent, 'Go')).error instanceof ModelProviderError);
});

testBothWays('a url format is checked without the pattern that backtracks', async (exitOf) => {
  const parameters = { type: 'object', properties: { link: { type: 'string', format: 'url' } }, required: ['link'] };
  const open = tool({ name: 'open', parameters, execute: () => 'opened' });
  assert.equal((await callOnce(exitOf, open, { link: 'https://example.com/a?b=c' })).told, 'opened');
  const { told, status } = await callOnce(exitOf, open, { link: `http://${'a'.repeat(60)} !` });
  assert.match(told, /Invalid arguments.*link/);
  assert.equal(status, 'not_run');
});
