import assert from 'node:assert/strict';
import { UserError } from 'flyball';

export const failureOf = (promise) =>
  promise.then(
    () => assert.fail('it did not fail'),
    (error) => error,
  );

/** For `assert.throws` and `assert.rejects`: a `UserError` whose message matches. */
export const refusal = (message) => (error) => {
  assert.ok(error instanceof UserError, error);
  assert.match(error.message, message);
  return true;
};
