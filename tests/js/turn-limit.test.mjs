import assert from 'node:assert/strict';
import { test } from 'node:test';
import { resolveTurnLimit, UserError } from 'flyball';

test('every spelling of no limit gives null, in any case or padding', () => {
  const words = ['none', 'null', 'unlimited', 'infinite', 'infinity', 'inf', '∞', '0', '-1'];
  for (const word of words) assert.equal(resolveTurnLimit(`\t${word.toUpperCase()} \n`), null, word);
  for (const value of [...words, null, 0, -1, Infinity]) assert.equal(resolveTurnLimit(value), null, `${value}`);
});

test('a whole number is read from a number or from padded text', () => {
  assert.equal(resolveTurnLimit(' 200 '), 200);
  assert.equal(resolveTurnLimit(1), 1);
});

test('nonsense is refused, never taken as no limit', () => {
  const values = ['unlimted', '10 turns', '2.5', '0x10', '1e3', '9'.repeat(30), 2.5, NaN, -2, -Infinity, true, {}];
  for (const value of values) assert.throws(() => resolveTurnLimit(value), UserError, `${value}`);
  assert.throws(() => resolveTurnLimit('nnone'), /"none" for no limit, not "nnone"/);
});

test('the last layer that is set wins', () => {
  assert.equal(resolveTurnLimit(50, '20', undefined), 20);
  assert.equal(resolveTurnLimit([50, 'none', ' ']), null);
  assert.equal(resolveTurnLimit(null, 7), 7);
});

test('nothing set leaves the default in force', () => {
  assert.equal(resolveTurnLimit(), undefined);
  assert.equal(resolveTurnLimit(undefined, ''), undefined);
});

test('a typo in a layer that is overridden still throws, and names the layer', () => {
  assert.throws(() => resolveTurnLimit(5, 'ten', 20), /layer 2/);
});
