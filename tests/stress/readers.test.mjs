import assert from 'node:assert/strict';
import { setImmediate as idle, setTimeout as sleep } from 'node:timers/promises';
import { Agent, run } from 'flyball';
import { toUIMessageResponse } from 'flyball/ai-sdk';
import { graph } from 'flyball/flows';
import { assistantMessage } from 'flyball/testing';
import { delta, say } from '../js/support/chat.mjs';
import { agentOf, hello, toolOf } from './support/instant.mjs';
import { assertGrowth, held } from './support/memory.mjs';
import { MB, scene, sized } from './support/scene.mjs';

const DELTAS = sized(60_000, 500_000);
const WORD = ' tracking-number';
let sent = 0;

function* flood(request) {
  for (; sent < DELTAS; sent += 50) yield delta({ content: WORD }).repeat(50);
  yield* say('')(request, 1).chunks;
}
async function* getStreamedResponse() {
  for (; sent < DELTAS; sent++) yield { type: 'output_text_delta', delta: WORD };
  yield { type: 'response_done', response: { id: 'flood', output: [assistantMessage(WORD.repeat(DELTAS))] } };
}
const talker = agentOf(() => (request) => ({ chunks: flood(request) }));
const streamed = (agent) => run(agent, 'Talk', { stream: true });
const talk = async (_state, step) => ({ length: (await step.run(talker, 'Talk')).finalOutput.length });

const eventText = ({ data }) => (data?.type === 'output_text_delta' ? data.delta : '');
const uiText = (bytes) => WORD.repeat(Buffer.from(bytes).toString().split(WORD).length - 1);

/** What is read, and the text in one piece of it. */
const READERS = {
  events: [() => streamed(talker), eventText],
  'a web stream of events': [async () => (await streamed(talker)).toStream(), eventText],
  text: [async () => (await streamed(talker)).toTextStream(), String],
  'a Node stream': [async () => (await streamed(talker)).toTextStream({ compatibleWithNodeStreams: true }), String],
  'a response for useChat': [async () => toUIMessageResponse(await streamed(talker)).body, uiText],
  'a model object': [
    () => streamed(new Agent({ name: 'Talker', model: { getResponse() {}, getStreamedResponse } })),
    eventText,
  ],
  'a flow': [() => graph({ start: 'talk', nodes: { talk }, edges: {} }).run({}, { stream: true }), eventText],
};

/** Waits until `count` has stood still for a while. */
async function standstill(count) {
  for (let last; last !== count(); await sleep(100)) last = count();
}

for (const [what, [open, textOf]] of Object.entries(READERS)) {
  scene(`a slow reader of ${what} holds the model back, and loses nothing`, {}, async () => {
    await hello();
    const before = await held();
    let [read, pieces, figures] = [0, 0];
    for await (const piece of await open()) {
      read += textOf(piece).length / WORD.length;
      assert.ok(sent - read < 30_000, `The model is ${sent - read} deltas ahead.`);
      if (++pieces % 100 === 0) await idle();
      if (figures || read < 1000) continue;
      await standstill(() => sent);
      figures = await assertGrowth(before, { js: 8 * MB, wasm: 2 * MB });
    }
    assert.equal(read, DELTAS);
    return figures;
  });
}

scene('a reader that stalls holds back a run of endless tool calls', {}, async () => {
  let calls = 0;
  const model = {
    getResponse() {},
    async *getStreamedResponse() {
      const output = [{ type: 'function_call', callId: `call_${calls}`, name: 'count', arguments: '{}' }];
      for (let piece = 0; piece < 10; piece++) yield { type: 'model', event: {} };
      yield { type: 'response_done', response: { id: 'again', output } };
    },
  };
  const agent = new Agent({ name: 'Counter', model, tools: [toolOf('count', () => ++calls)] });
  const result = await run(agent, 'Go', { stream: true, maxTurns: 3000 });
  for await (const _event of result) {
    await standstill(() => calls);
    break;
  }
  assert.equal(result.report.reason, 'aborted');
  assert.ok(calls > 0 && calls < 1000, `${calls} calls ran.`);
});

scene('a reader of text that keeps up leaves only copies of the text', {}, async () => {
  await hello();
  const before = await held();
  const result = await streamed(talker);
  let length = 0;
  for await (const text of result.toTextStream()) length += text.length;
  const figures = await assertGrowth(before, { js: 7 * length + 2 * MB, wasm: 32 * MB });
  assert.deepEqual([length, result.finalOutput.length], [DELTAS * WORD.length, length]);
  return figures;
});

scene('a run that nobody reads keeps its events only as long as its result is kept', { heap: 1024 * MB }, async () => {
  await hello();
  const before = await held();
  const unread = async () => {
    const result = await streamed(talker);
    await result.completed;
    const figures = await assertGrowth(before, { js: DELTAS * 1000, wasm: 32 * MB });
    assert.equal(result.finalOutput.length, DELTAS * WORD.length);
    return figures;
  };
  return `Kept: ${await unread()} Dropped: ${await assertGrowth(before, { js: 2 * MB, wasm: 32 * MB })}`;
});
