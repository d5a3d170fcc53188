// The JSON Schema that each package shows the model, and the arguments that reach `execute`, for three libraries.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { FLYBALL, PEER } from './harness/packages.mjs';

const [peer, flyball] = await Promise.all([import(PEER.main), import(FLYBALL.main)]);
const echo = (kit, parameters) => kit.tool({ name: 'echo', description: '', parameters, execute: (args) => args });
const received = (kit, parameters, args) => echo(kit, parameters).invoke(new kit.RunContext(), JSON.stringify(args));
const object = (properties, required = []) => ({ type: 'object', properties, required });
const text = { type: 'string' };

const cases = {
  'Zod: nothing': [z.object({}), {}],
  'Zod: constraints': [
    z.object({ n: z.int().min(1).describe('N'), e: z.email() }).describe('Root'),
    { n: 1, e: 'a@b.no' },
  ],
  'Zod: optional': [z.object({ a: z.string().describe('A').optional(), b: z.boolean() }), { a: null, b: true }],
  'Zod: nullable': [z.object({ a: z.string().nullable(), b: z.string().nullish() }), { a: null, b: null }],
  'Zod: default': [z.object({ a: z.string().default('x') }), {}],
  'Zod: optional in a list': [
    z.object({ l: z.array(z.object({ a: z.number().optional() })) }),
    { l: [{ a: null }, { a: 1 }] },
  ],
  'Zod: tagged union': [
    z.object({
      u: z.discriminatedUnion('t', [z.object({ t: z.literal('a') }), z.object({ t: z.literal('b'), x: z.string() })]),
    }),
    { u: { t: 'b', x: 'x' } },
  ],
  'Zod: optional in a union': [
    z.object({
      u: z.union([
        z.object({ t: z.enum(['a']), x: z.string() }),
        z.object({ t: z.enum(['b']), x: z.string().optional() }),
      ]),
    }),
    { u: { t: 'b', x: null } },
  ],
  'Zod: record and tuple': [
    z.object({ r: z.record(z.string(), z.number()), t: z.tuple([z.string(), z.number()]) }),
    { r: { a: 1 }, t: ['a', 1] },
  ],
  'Zod: anything': [z.object({ a: z.any() }), { a: null }],
  Valibot: [
    toStandardJsonSchema(v.object({ a: v.optional(v.string()), b: v.optional(v.number(), 5) })),
    { a: null, b: null },
  ],
  ArkType: [type({ 'a?': 'string', b: 'number[]' }), { a: null, b: [1] }],
  'JSON Schema: nested': [object({ o: object({ a: text, b: { enum: ['x', null] } }) }), { o: { a: null, b: null } }],
  'JSON Schema: definitions': [
    { ...object({ head: { $ref: '#/$defs/link' } }), $defs: { link: object({ next: { $ref: '#/$defs/link' } }) } },
    { head: { next: { next: null } } },
  ],
};

for (const [name, [schema, args]] of Object.entries(cases)) {
  test(name, async () => {
    assert.deepEqual(echo(flyball, schema).parameters, echo(peer, schema).parameters);
    const expected = await received(peer, schema, args);
    assert.equal(typeof expected, 'object');
    assert.deepEqual(await received(flyball, schema, args), expected);
  });
}

test('a Zod schema with an optional property keeps its constraints, which the peer drops', () => {
  const schema = z.object({ code: z.string().max(3), note: z.string().optional() });
  assert.deepEqual(echo(peer, schema).parameters.properties.code, text);
  assert.deepEqual(echo(flyball, schema).parameters.properties.code, { ...text, maxLength: 3 });
});

test('a schema without JSON Schema is refused, and the cure in the message works', async () => {
  for (const [schema, cure] of [
    [mini.object({ a: mini.optional(mini.string()) }), mini.toJSONSchema],
    [v.object({ a: v.optional(v.string()) }), toStandardJsonSchema],
  ]) {
    assert.throws(() => echo(flyball, schema), { name: 'UserError', message: new RegExp(cure.name) });
    assert.deepEqual(await received(flyball, cure(schema), { a: null }), {});
    assert.match(await received(flyball, cure(schema), { a: 1 }), /^An error occurred/);
  }
});
