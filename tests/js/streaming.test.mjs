import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as idle } from 'node:timers/promises';
import { MaxTurnsExceededError, run, UserError } from 'flyball';
import { agentOn, spyTool } from './support/agents.mjs';
import { call, delta, say, scriptedChat } from './support/chat.mjs';

const streamed = (script, options) =>
  run(agentOn(scriptedChat(script), [spyTool('read')]), 'Go', { stream: true, ...options });
const nameOf = (event) => event.name ?? event.data.type;

async function collect(stream, into = []) {
  for await (const piece of stream) into.push(piece);
  return into;
}

test('events come in the documented order', async () => {
  const events = await collect(await streamed([call('read'), say('Hello')]));
  assert.deepEqual(
    events.map(nameOf).filter((name) => name !== 'model'),
    [
      ...['response_started', 'response_done', 'tool_called', 'tool_output'],
      ...['response_started', 'output_text_delta', 'output_text_delta', 'response_done', 'message_output_created'],
    ],
  );
  assert.equal(events.find((event) => nameOf(event) === 'model').data.event.object, 'chat.completion.chunk');
});

test('a reader of text that is far behind gets every piece, some of them joined', async () => {
  const pieces = Array.from({ length: 300 }, (_, index) => `${index} `);
  const burst = (request) => ({
    chunks: [pieces.map((content) => delta({ content })).join(''), ...say('')(request, 1).chunks],
  });
  const read = await collect((await streamed([burst])).toTextStream());
  assert.equal(read.join(''), pieces.join(''));
  assert.ok(read.length < 50, `${read.length} pieces`);
});

test('text that arrives a byte at a time comes out whole', async () => {
  const text = '注文は😀です';
  async function* bytesOf(chunks) {
    for (const byte of Buffer.from(chunks.join(''))) yield idle([byte]);
  }
  const byByte = (...request) => ({ chunks: bytesOf(say(text)(...request).chunks) });
  const result = await streamed([byByte]);
  assert.equal((await collect(result.toTextStream())).join(''), result.finalOutput);
  assert.equal(result.finalOutput, text);
});

test('a run goes on unread, and its events can be read afterwards', async () => {
  const result = await streamed([call('read'), say('Hello')]);
  await result.completed;
  assert.equal(result.finalOutput, 'Hello');
  assert.deepEqual(await collect(result.toTextStream()), ['He', 'llo']);
});

test('a failure comes after the events before it, from the stream and from `completed`', async () => {
  const result = await streamed([call('read')], { maxTurns: 1 });
  const events = [];
  await assert.rejects(collect(result, events), MaxTurnsExceededError);
  assert.equal(events.at(-1).name, 'tool_output');
  await assert.rejects(result.completed, (error) => error === result.error);
  assert.equal(result.report.reason, 'max_turns');
});

test('a second reader is refused', async () => {
  const result = await streamed([say('Hello')]);
  const first = result.toTextStream();
  assert.throws(() => result.toStream(), UserError);
  assert.equal((await collect(first)).join(''), 'Hello');
});

const READERS = {
  events: (result) => result[Symbol.asyncIterator](),
  text: (result) => result.toTextStream()[Symbol.asyncIterator](),
};

for (const [kind, open] of Object.entries(READERS)) {
  test(`a slow reader of ${kind} holds the server back, and loses nothing`, async () => {
    const [total, perChunk] = [60_000, 100];
    let sent = 0;
    function* chunks(request) {
      for (; sent < total; sent += perChunk) yield delta({ content: 'x' }).repeat(perChunk);
      yield* say('.')(request, 1).chunks;
    }
    const result = await streamed([(request) => ({ chunks: chunks(request) })]);
    const reader = open(result);
    const pieces = [(await reader.next()).value];
    for (let turn = 0; turn < 50; turn++) await idle();
    assert.ok(sent < total / 2, `${sent} deltas were taken from the server.`);

    await collect(reader, pieces);
    const text = pieces.map((piece) => (kind === 'text' ? piece : (piece.data?.delta ?? ''))).join('');
    assert.deepEqual([text.length, result.finalOutput === text], [total + 1, true]);
  });
}

test('a slow reader of a Node stream gets all the text that came before a failure', async () => {
  const chunks = Array.from({ length: 300 }, () => delta({ content: 'abc' }));
  const result = await streamed([() => ({ chunks, end: 'reset' })]);
  let text = '';
  await assert.rejects(async () => {
    for await (const piece of result.toTextStream({ compatibleWithNodeStreams: true })) text += await idle(piece);
  }, /terminated/);
  assert.equal(text, 'abc'.repeat(300));
});

test('destroying a Node stream aborts the run while it waits for text', async () => {
  const result = await streamed([() => ({ chunks: [], end: 'hang' })]);
  const stream = result.toTextStream({ compatibleWithNodeStreams: true }).resume();
  await idle();
  stream.destroy();
  await result.completed;
  assert.equal(result.report.reason, 'aborted');
});
