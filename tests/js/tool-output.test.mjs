import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, run, tool } from 'flyball';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';

/** What the model reads when a tool returns `value`. */
async function read(value) {
  const model = new ScriptedModel([[functionCall('get')], [assistantMessage('Done')]]);
  const get = tool({ name: 'get', description: '', parameters: { type: 'object' }, execute: () => value });
  await run(new Agent({ name: 'A', model, tools: [get] }), 'Go');
  const { output } = model.lastCall.request.input.at(-1);
  return output.text ?? output;
}

test('BigInt and bytes are readable inside objects', async () => {
  assert.equal(
    await read({ id: 2n ** 64n, bytes: Buffer.from([1, 255]) }),
    '{"id":"18446744073709551616","bytes":"[byte array 0x01 0xff (2 bytes)]"}',
  );
});

test('a large Buffer is shown without being read whole, and changes nothing beside it', async () => {
  const queue = [1, 2];
  const data = Object.assign(Buffer.alloc(1 << 20), { toJSON: () => queue.push(0) });
  const value = {
    files: [data],
    data,
    boxed: Object(5),
    get next() {
      return queue.shift();
    },
  };
  const { files, data: shown, ...rest } = JSON.parse(await read(value));
  assert.match(shown, /^\[byte array 0x00 .*\(1048576 bytes\)\]$/);
  assert.deepEqual([files, rest, queue], [[shown], { boxed: 5, next: 1 }, [2]]);
});

test('data that is not sent does not count against the limit on images', async () => {
  const image = { url: 'https://example.com/a.png', data: new Uint8Array(11_000_000) };
  assert.equal((await read({ type: 'image', image }))[0].image, image.url);
});

test('a cycle costs only the link that closes it', async () => {
  const shared = { at: new Date(0) };
  const order = { id: 7n, a: shared, b: shared };
  order.self = order;
  const at = { at: '1970-01-01T00:00:00.000Z' };
  assert.deepEqual(JSON.parse(await read(order)), { id: '7', a: at, b: at, self: '[circular]' });
});

test('a getter or toJSON that throws costs only itself', async () => {
  const value = {
    get type() {
      throw new Error('no');
    },
    inner: { kept: 1, toJSON: assert.fail },
  };
  assert.equal(await read(value), '{"type":"[unreadable]","inner":{"kept":1}}');
});

test('a very deep value keeps its top', async () => {
  let deep = [];
  for (let level = 0; level < 200_000; level++) deep = [deep];
  assert.match(await read({ kept: 1, deep }), /^\{"kept":1,"deep":\[+"\[nested too deeply\]"\]+\}$/);
});

test('a graph in which everything links to everything comes to an end', async () => {
  const nodes = Array.from({ length: 30 }, (_, id) => ({ id }));
  for (const node of nodes) node.links = [...nodes];
  assert.match(await read(nodes), /^\[\{"id":0,"links":\["\[circular\]",\{"id":1/);
});

test('a list is content only if every entry is', async () => {
  const image = { type: 'image', data: new Uint8Array(20_000), mimeType: 'image/png' };
  assert.deepEqual(await read([{ type: 'text', text: 'A' }, image]), [
    { type: 'input_text', text: 'A' },
    { type: 'input_image', image: `data:image/png;base64,${Buffer.alloc(20_000).toString('base64')}` },
  ]);
  assert.equal(await read([{ type: 'text', text: 'A' }, 1]), '[{"type":"text","text":"A"},1]');
  assert.equal(await read({ type: 'image', url: 'a.png', width: 3 }), '{"type":"image","url":"a.png","width":3}');
});

test('a getter among plain data is read once, and a look-alike of a Buffer is shown as bytes', async () => {
  let reads = 0;
  const counted = Object.defineProperty({}, 'reads', { enumerable: true, get: () => ++reads });
  assert.equal(await read([{ at: new Date(0) }, counted]), '[{"at":"1970-01-01T00:00:00.000Z"},{"reads":1}]');
  assert.equal(await read({ file: Buffer.from([1]).toJSON() }), '{"file":"[byte array 0x01 (1 bytes)]"}');
});
