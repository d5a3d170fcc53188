import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, run } from 'flyball';

const ANSWER = {
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text: 'Hi' }],
};

/** Streams from a model whose first call gives `events` and then throws an error with these `members`. */
async function afterFailure(events, members) {
  let calls = 0;
  const model = {
    getResponse: assert.fail,
    async *getStreamedResponse() {
      if (++calls > 1) return yield { type: 'response_done', response: { id: 'r', output: [ANSWER] } };
      yield* events;
      throw Object.assign(new Error('Broke'), members);
    },
  };
  const agent = new Agent({ name: 'Agent', model, modelSettings: { retry: { backoff: { initialDelayMs: 1 } } } });
  const result = await run(agent, 'Go', { stream: true });
  const outcome = await result.completed.then(
    () => result.finalOutput,
    (error) => error.message,
  );
  return { calls, outcome };
}

test("a caller's model is not asked again once its text or reasoning has been streamed", async () => {
  assert.deepEqual(await afterFailure([{ type: 'response_started' }], { status: 503 }), { calls: 2, outcome: 'Hi' });
  for (const type of ['output_text_delta', 'reasoning_delta']) {
    assert.deepEqual(await afterFailure([{ type, delta: 'Hm' }], { status: 503 }), { calls: 1, outcome: 'Broke' });
  }
});

test('an error with no status is retried only if it says that it may be', async () => {
  assert.deepEqual(await afterFailure([], { isRetryable: true }), { calls: 2, outcome: 'Hi' });
  assert.deepEqual(await afterFailure([], {}), { calls: 1, outcome: 'Broke' });
});
