import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { Agent, ModelBehaviorError, run, tool } from 'flyball';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';
import * as v from 'valibot';
import { z } from 'zod';

/** The same order in each library: a bounded number, a choice with a default, an optional member and a transform. */
const ORDERS = {
  zod: z.object({
    count: z.number().int().min(1),
    size: z.enum(['S', 'L']).default('S'),
    note: z.string().optional(),
    tags: z.string().transform((text) => text.split(',')),
  }),
  Valibot: toStandardJsonSchema(
    v.object({
      count: v.pipe(v.number(), v.integer(), v.minValue(1)),
      size: v.optional(v.picklist(['S', 'L']), 'S'),
      note: v.optional(v.string()),
      tags: v.pipe(
        v.string(),
        v.transform((text) => text.split(',')),
      ),
    }),
  ),
  ArkType: type({
    count: 'number.integer >= 1',
    size: "'S' | 'L' = 'S'",
    'note?': 'string',
    tags: type('string').pipe((text) => text.split(',')),
  }),
};
// A strict model must write every member, and writes null for one that it leaves out.
const WRITTEN = { count: 2, size: 'L', note: null, tags: 'a,b' };
const PARSED = { count: 2, size: 'L', tags: ['a', 'b'] };

for (const [library, schema] of Object.entries(ORDERS)) {
  describe(library, () => {
    test("declares a tool, refuses bad arguments with the reason, and hands over the library's output", async () => {
      const got = [];
      const order = tool({ name: 'order', description: '', parameters: schema, execute: (args) => got.push(args) });
      const calls = [{ ...WRITTEN, count: 0 }, WRITTEN, { count: 2, tags: 'a,b' }].map((args) =>
        functionCall('order', args),
      );
      const model = new ScriptedModel([calls, [assistantMessage('Done')]]);
      await run(new Agent({ name: 'A', model, tools: [order] }), 'Go');
      const { parameters } = model.firstCall.request.tools[0];
      assert.deepEqual(parameters.required.toSorted(), ['count', 'note', 'size', 'tags']);
      assert.deepEqual([parameters.properties.count.minimum, parameters.properties.tags.type], [1, 'string']);
      assert.match(model.lastCall.request.input[4].output.text, /Invalid arguments.*count/);
      assert.deepEqual(got, [PARSED, { ...PARSED, size: 'S' }]);
    });

    test('parses a final output, and fails one that does not fit', async () => {
      const answering = (value) =>
        run(
          new Agent({
            name: 'A',
            outputType: schema,
            model: new ScriptedModel([[assistantMessage(JSON.stringify(value))]]),
          }),
          'Go',
        );
      assert.deepEqual((await answering(WRITTEN)).finalOutput, PARSED);
      await assert.rejects(answering({ ...WRITTEN, size: 'XL' }), ModelBehaviorError);
    });
  });
}

test('a bare Valibot schema is refused with the cure', () => {
  assert.throws(
    () => tool({ name: 'a', description: '', parameters: v.object({}), execute() {} }),
    /toStandardJsonSchema/,
  );
});
