const { conform } = require('../commonjs/conformance.js');

test('conforms', async () => {
  expect(await conform(process.env.MODEL_URL)).toEqual(JSON.parse(process.env.EXPECTED));
}, 60_000);
