import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { transformSync } from 'esbuild';
import { pack } from '../../scripts/build/pack.mjs';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url));
const { code } = transformSync(read('pkg-js/wasm/sources/unpack.ts'), { loader: 'ts' });
const { unpack } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

const leb = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...leb(value >> 7)]);
const sized = (bytes) => [...leb(bytes.length), ...bytes];

function assertRoundTrip(wasm) {
  const { packed, layout } = pack(wasm);
  assert.ok(wasm.equals(unpack(packed, JSON.parse(JSON.stringify(layout)))));
  return packed;
}

test('the wasm unpacks to the same bytes, and deflates smaller when packed', () => {
  const wasm = read('dist/flyball.wasm');
  assert.ok(pack(wasm).layout.powersAt > 0);
  assert.ok(deflateSync(assertRoundTrip(wasm)).length < 0.95 * deflateSync(wasm).length);
});

test('bodies of any bytes and any length survive, so an unknown instruction does too', () => {
  let state = 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state & 255;
  };
  const lengths = [1, 2, 127, 128, 16_383, 16_384, ...Array.from({ length: 300 }, () => 1 + random())];
  const bodies = lengths.flatMap((length) => sized([0, ...Array.from({ length: length - 1 }, random)]));
  const [magic, customSection] = [[...Buffer.from('\0asm\x01\0\0\0')], [0, ...sized([1, 97])]];
  assertRoundTrip(Buffer.from([...magic, 10, ...sized([...leb(lengths.length), ...bodies]), ...customSection]));
});
