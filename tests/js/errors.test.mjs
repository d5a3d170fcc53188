import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { inspect } from 'node:util';

const flyball = await import('flyball');
const commonJs = createRequire(import.meta.url)('flyball');
const minified = await import('flyball/flyball.min.js');
const { AgentsError, ContextOverflowError, ModelProviderError, SystemError, ToolCallError, UserError } = flyball;
const names = Object.keys(flyball).filter(
  (name) => flyball[name]?.prototype instanceof Error && name !== 'AgentsError',
);

test('every error has a code of its own and a name that survives minifying', () => {
  const codes = names.map((name) => {
    const error = new minified[name]('message');
    assert.equal(error.name, name);
    assert.equal(error.code, new flyball[name]('message').code);
    return error.code;
  });
  assert.ok(names.length > 20);
  assert.equal(new Set(codes).size, names.length);
});

test('instanceof gives the same answers across copies of the package', () => {
  assert.notEqual(commonJs.UserError, UserError);
  for (const made of names) {
    for (const asked of [...names, 'AgentsError']) {
      const expected = Object.prototype.isPrototypeOf.call(flyball[asked].prototype, new flyball[made]('m'));
      assert.equal(new commonJs[made]('m') instanceof flyball[asked], expected, `${made} instanceof ${asked}`);
    }
  }
  assert.ok(new commonJs.RunContext() instanceof flyball.RunContext);
  assert.ok(new commonJs.Agent({ name: 'A' }) instanceof flyball.Agent);
});

test("a user's subclass keeps its name and admits only its own instances", () => {
  class Mine extends UserError {}
  class Other extends UserError {}
  assert.equal(new Mine('m').name, 'Mine');
  assert.ok(new Mine('m') instanceof Mine && new Mine('m') instanceof commonJs.UserError);
  for (const value of [new UserError('m'), new Other('m'), new SystemError('m')]) assert.ok(!(value instanceof Mine));
  for (const value of [null, undefined, 'UserError', { name: 'UserError' }, Object.create(null), new Error('m')]) {
    assert.ok(!(value instanceof AgentsError));
  }
});

test('logging an error shows its cause but not the conversation', () => {
  const error = new ToolCallError('failed', new Error('disk full'), { history: 'private words' });
  assert.equal(error.state.history, 'private words');
  assert.match(inspect(error), /disk full/);
  assert.doesNotMatch(inspect(error) + JSON.stringify(error), /private words/);
});

test("a provider's code is kept, except that a full context has one code everywhere", () => {
  const details = { status: 400, code: 'theirs', requestId: 'r1' };
  const { status, code, requestId } = new ModelProviderError('m', details);
  assert.deepEqual({ status, code, requestId }, details);
  assert.equal(new ContextOverflowError('m', details).code, 'CONTEXT_OVERFLOW');
});
