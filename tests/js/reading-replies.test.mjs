// A long backlog of chunks goes into the loop in batches. None may be lost, delayed or taken out of order for that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as idle } from 'node:timers/promises';
import { openaiChat, run } from 'flyball';
import { agentOn, spyTool, textsOf } from './support/agents.mjs';
import { call, delta, say, scriptedChat } from './support/chat.mjs';

const words = (count, stem = 'w') => Array.from({ length: count }, (_, index) => `${stem}${index}é😀"\n`);
const deltasOf = (pieces) => pieces.map((content) => delta({ content }));
const saying = (pieces) => (request) => ({ chunks: [...deltasOf(pieces), ...say('')(request, 1).chunks] });
const leftOpen = (pieces) => (request) => ({ ...saying(pieces)(request), end: 'hang' });
const streamed = (script, options) => run(agentOn(scriptedChat(script)), 'Go', { stream: true, ...options });

async function readDeltas(result, into = []) {
  for await (const { data } of result) if (data?.type === 'output_text_delta') into.push(data.delta);
  return into;
}

test('each of many chunks that come at once is an event of its own, in order', async () => {
  const pieces = words(2000);
  const result = await streamed([saying(pieces)]);
  assert.deepEqual(await readDeltas(result), pieces);
  assert.equal(result.finalOutput, pieces.join(''));
});

test('what has come is passed on before the event loop turns, though the reply goes no further', async () => {
  for (const pieces of [words(1), words(100), words(500)]) {
    const [controller, read] = [new AbortController(), []];
    const result = await streamed([() => ({ chunks: deltasOf(pieces), end: 'hang' })], { signal: controller.signal });
    const reading = readDeltas(result, read);
    await idle();
    assert.deepEqual(read, pieces);
    controller.abort();
    await reading;
  }
});

test('a connection that breaks right behind its chunks keeps their text, and is not tried again', async () => {
  const [pieces, read] = [words(100), []];
  const server = scriptedChat([() => ({ chunks: deltasOf(pieces), end: 'reset' }), say('Again')]);
  const result = await run(agentOn(server), 'Go', { stream: true });
  await assert.rejects(readDeltas(result, read), /terminated/);
  assert.deepEqual([read, textsOf(result.history).at(-1), server.requests.length], [pieces, pieces.join(''), 1]);
});

test('an abort between two chunks keeps the text before it', async () => {
  const [pieces, controller] = [words(100), new AbortController()];
  function* chunks() {
    yield* deltasOf(pieces);
    controller.abort();
    yield delta({ content: 'late' });
  }
  const result = await streamed([() => ({ chunks: chunks() })], { signal: controller.signal });
  await result.completed;
  assert.equal(textsOf(result.history).at(-1), pieces.join(''));
});

test('replies that come side by side in one tree of runs stay apart', async () => {
  const answers = [words(300, 'a'), words(200, 'b')];
  const both = spyTool('both', async (_args, _context, details) => {
    const ask = (pieces) => run(agentOn(scriptedChat([leftOpen(pieces)])), 'Go', { details, stream: true });
    return JSON.stringify(await Promise.all(answers.map(async (pieces) => readDeltas(await ask(pieces)))));
  });
  const { history } = await run(agentOn(scriptedChat([call('both'), say('Done')]), [both]), 'Go');
  assert.deepEqual(JSON.parse(textsOf(history)[2]), answers);
});

test('a reply that has ended is taken, though its connection stays open', async () => {
  const result = await streamed([leftOpen(words(100))]);
  await result.completed;
  assert.equal(result.finalOutput, words(100).join(''));
});

test('an endless row of empty chunks lets a timer end the run', async () => {
  function* chunks() {
    while (true) yield '';
  }
  const agent = agentOn(scriptedChat([() => ({ chunks: chunks() })]));
  await assert.rejects(run(agent, 'Go', { signal: AbortSignal.timeout(20) }), { name: 'TimeoutError' });
});

test('a source may write each chunk over the one before', async () => {
  const [pieces, buffer] = [words(500), new Uint8Array(1000)];
  const chunks = saying(pieces)({ stream: true }).chunks;
  const pull = (controller) =>
    controller.enqueue(buffer.subarray(0, new TextEncoder().encodeInto(chunks.shift(), buffer).written));
  const fetch = async () => new Response(new ReadableStream({ pull }, { highWaterMark: 0 }));
  const model = openaiChat('scripted', { baseURL: 'http://127.0.0.1/v1', fetch });
  assert.equal((await run(agentOn({ model }), 'Go')).finalOutput, pieces.join(''));
});

test('a source that computes each chunk without a pause is heard as it goes', async () => {
  let [read, made, mostBehind] = [0, 0, 0];
  function* chunks() {
    yield* deltasOf(Array(1000).fill('a'));
    for (; made < 400; made++) {
      for (const until = performance.now() + 1; performance.now() < until; );
      mostBehind = Math.max(mostBehind, made - read);
      yield delta({ content: 'b' });
    }
    yield* say('')({ stream: true }, 1).chunks;
  }
  const result = await streamed([() => ({ chunks: chunks() })]);
  for await (const piece of result.toTextStream()) read += piece.replaceAll('a', '').length;
  // A batch has nearly 300 of these, and the reader's own stream up to 64.
  assert.ok(mostBehind < 150, `The reader was ${mostBehind} pieces behind.`);
});

test('a plain reply may come in several chunks, on a clock that stands at zero too', async (t) => {
  for (const clock of [Date, performance]) t.mock.method(clock, 'now', () => 0);
  const inPieces = (request) => ({ chunks: say('Hello')(request, 1).chunks[0].split(/(?=\{)/) });
  assert.equal((await run(agentOn(scriptedChat([inPieces])), 'Go')).finalOutput, 'Hello');
});

test('leaving a short reply at its first delta keeps its call from running', async () => {
  const pay = spyTool('pay');
  const reply = (request) => ({ chunks: [...deltasOf(words(20)), ...call('pay')(request, 1).chunks] });
  const result = await run(agentOn(scriptedChat([reply]), [pay]), 'Go', { stream: true });
  for await (const { data } of result) if (data?.type === 'output_text_delta') break;
  assert.deepEqual([result.cancelled, pay.seen.length], [true, 0]);
});
