import { expect, test } from 'vitest';
import { conform } from './conformance.mjs';

test('conforms', { timeout: 60_000 }, async () => {
  expect(await conform(process.env.MODEL_URL)).toEqual(JSON.parse(process.env.EXPECTED));
});
