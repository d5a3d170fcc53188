import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assistantMessage, modelResponder, ScriptedModel } from 'flyball/testing';

const said = (content) => ({ role: 'user', content });

test('each call is recorded as it was made, whatever becomes of its input', async () => {
  const model = ScriptedModel.repeating(
    modelResponder(({ request }) => {
      if (Array.isArray(request.input)) request.input.reverse();
      return [assistantMessage('Hello')];
    }),
  );
  const [first, expected] = [said('a'), []];
  const ask = (input) => {
    expected.push(structuredClone(input));
    return model.getResponse({ input });
  };
  await ask([first]);
  await ask([first, said('b')]);
  first.content = 'changed';
  await ask([first, said('b')]);
  await ask([first]);
  await ask([{ ...first, id: 'more' }, said('c')]);
  await ask('text');
  assert.deepEqual(
    model.calls.map(({ request }) => request.input),
    expected,
  );
  assert.equal(model.lastCall, model.calls[5]);
});
