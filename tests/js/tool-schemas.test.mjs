import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, InvalidToolOutputError, RunContext, run, setSensitiveDataLoggingEnabled, tool } from 'flyball';
import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';
import { z } from 'zod';

const echo = (parameters, options) =>
  tool({ name: 'echo', description: '', parameters, execute: (args) => args, ...options });
const object = (properties, required = []) => ({ type: 'object', properties, required });
const freeze = (value) => JSON.parse(JSON.stringify(value), (_, member) => Object.freeze(member));

/** What the model reads after calling `called` with `args`. */
async function answerTo(called, args) {
  const model = new ScriptedModel([[functionCall(called.name, args)], [assistantMessage('Done')]]);
  await run(new Agent({ name: 'A', model, tools: [called] }), 'Go');
  return model.lastCall.request.input.at(-1).output.text;
}

test('a frozen JSON Schema is checked, and the reason names the path', async () => {
  const schema = freeze(object({ lines: { type: 'array', items: object({ count: { type: 'integer' } }, ['count']) } }));
  assert.equal(await answerTo(echo(schema), { lines: [{ count: 1 }] }), '{"lines":[{"count":1}]}');
  assert.match(await answerTo(echo(schema), { lines: [{ count: 1 }, { count: 'x' }] }), /lines\.1\.count: .*integer/);
  assert.match(await answerTo(echo(schema), { lines: [{}] }), /lines\.0: .*"count"/);
});

test('a reason stays short however much is wrong', async () => {
  const strict = echo(z.strictObject({ list: z.array(z.number()) }));
  assert.match(await answerTo(strict, { list: Array(5000).fill('x') }), /^.{0,600}and 4995 more.{0,100}$/s);
  assert.ok((await answerTo(strict, { list: [], ['k'.repeat(50_000)]: 1 })).length < 400);
});

test('async checks, transforms and recursive schemas work', async () => {
  const named = echo(
    z.object({
      name: z
        .string()
        .refine(async (name) => name !== 'taken', 'in use')
        .transform((name) => name.length),
    }),
  );
  assert.equal(await answerTo(named, { name: 'free' }), '{"name":4}');
  assert.match(await answerTo(named, { name: 'taken' }), /name: in use/);
  const tree = z.object({
    get kids() {
      return z.array(tree).optional();
    },
  });
  assert.equal(await answerTo(echo(tree), { kids: [{ kids: null }] }), '{"kids":[{}]}');
});

test('the model does not read what a check throws', async () => {
  const check = () => assert.fail('secret');
  assert.match(await answerTo(echo(z.object({}).refine(check)), {}), /^(?!.*secret).*could not be checked/s);
});

test('a reference follows its target into the nullable wrapper', () => {
  const schema = object(
    { home: object({ city: { type: 'string' } }, ['city']), born: { $ref: '#/properties/home/properties/city' } },
    ['born'],
  );
  assert.equal(echo(schema).parameters.properties.born.$ref, '#/properties/home/anyOf/0/properties/city');
});

test('__proto__ in the arguments stays a plain key', async () => {
  const args = await echo(object({ a: { type: 'string' } })).invoke(
    new RunContext(),
    '{"a":null,"__proto__":{"admin":true}}',
  );
  assert.deepEqual([Object.keys(args), args.admin], [['__proto__'], undefined]);
});

test('a tool built by hand has its arguments checked too', async () => {
  const parameters = object({ n: { type: 'number' } }, ['n']);
  const manual = {
    type: 'function',
    name: 'manual',
    description: '',
    parameters,
    strict: false,
    invoke: async (_, text) => `got ${text}`,
  };
  assert.equal(await answerTo(manual, '{"n": 1}'), 'got {"n": 1}');
  assert.match(await answerTo(manual, {}), /required property "n"/);
});

test("a copy's own needsApproval and isEnabled are the ones asked", async () => {
  const model = ScriptedModel.repeating([functionCall('echo')]);
  const base = echo(z.object({}));
  const tools = [
    { ...base, needsApproval: async () => true },
    { ...base, name: 'off', isEnabled: async () => false },
  ];
  const { interruptions } = await run(new Agent({ name: 'A', model, tools }), 'Go');
  assert.deepEqual([interruptions.length, model.lastCall.request.tools.length], [1, 1]);
});

test('outputSchema checks the result', async () => {
  const typed = echo(z.object({ n: z.any() }), { outputSchema: z.object({ n: z.number() }) });
  assert.equal(await answerTo(typed, { n: 1 }), '{"n":1}');
  await assert.rejects(answerTo(typed, { n: 'x' }), ({ error }) => error instanceof InvalidToolOutputError);
});

test("an error holds the model's arguments only when that is switched on", async (t) => {
  const failure = () =>
    echo(z.object({ n: z.number() }), { errorFunction: null }).invoke(new RunContext(), '{"n":"x"}');
  await assert.rejects(failure, { name: 'InvalidToolInputError', toolInvocation: undefined });
  setSensitiveDataLoggingEnabled(true);
  t.after(() => setSensitiveDataLoggingEnabled(false));
  await assert.rejects(failure, (error) => error.toolInvocation.input === '{"n":"x"}');
});

test("a null for an optional member is dropped however deep a union's branches differ", async () => {
  const [first, second] = [z.object({ a: z.string() }), z.object({ b: z.string(), c: z.string().optional() })];
  const sent = { b: 'x', c: null };
  const lists = z.object({ it: z.union([z.array(first), z.array(second)]) });
  assert.equal(await answerTo(echo(lists), { it: [sent] }), '{"it":[{"b":"x"}]}');
  const boxes = z.object({ it: z.union([z.object({ box: first }), z.object({ box: second })]) });
  assert.equal(await answerTo(echo(boxes), { it: { box: sent } }), '{"it":{"box":{"b":"x"}}}');
  const text = { type: 'string' };
  const either = { ...object({ b: text, c: text }), anyOf: [{ required: ['b'] }, { required: ['c'] }] };
  assert.equal(await answerTo(echo(either), sent), '{"b":"x"}');
});

const AS_WRITTEN = [
  [{ type: 'string', pattern: String.raw`^\d{3}\-\_\d$` }, '555-_1', '555_1'],
  [{ type: 'string', pattern: String.raw`^[\w-.]+@[.-\d]\\d-$` }, 'a-b.c@-\\d-', 'a+b@-\\d-'],
  [{ type: 'string', pattern: String.raw`^\p{Lu}[a-c]\.$` }, 'Éb.', 'É-.'],
  [{ type: 'number', minimum: 0, exclusiveMinimum: true }, 0.5, 0],
  [{ type: 'number', maximum: 5, exclusiveMaximum: false }, 5, 6],
  [{ type: 'string', nullable: true }, null, 1],
  [{ const: { format: 'url' } }, { format: 'url' }, { format: 'uri' }],
];

for (const [schema, fit, unfit] of AS_WRITTEN) {
  test(`${JSON.stringify(schema)} is read as it was meant`, async () => {
    const checked = echo(object({ default: schema }), { strict: false });
    assert.equal(await answerTo(checked, { default: fit }), JSON.stringify({ default: fit }));
    assert.match(await answerTo(checked, { default: unfit }), /^Invalid arguments for tool 'echo': default/);
  });
}

test('a pattern that JavaScript cannot compile is named as the fault', async () => {
  const checked = echo(object({ code: { type: 'string', pattern: '(?P<code>a)' } }));
  assert.match(await answerTo(checked, { code: 'a' }), /the schema cannot be applied .*\(\?P<code>a\)/);
});

test('why an answer does not fit is its cause, once sensitive data may be logged', async (t) => {
  const model = ScriptedModel.repeating([assistantMessage('{"cents":"x"}')]);
  const agent = new Agent({ name: 'A', model, outputType: z.object({ cents: z.number() }) });
  const causeOf = () => run(agent, 'Go').catch((error) => error.cause);
  assert.equal(await causeOf(), undefined);
  setSensitiveDataLoggingEnabled(true);
  t.after(() => setSensitiveDataLoggingEnabled(false));
  assert.match(await causeOf(), /^cents: .*expected number/);
});

test('a branch of a union is not chosen if a member that it requires is missing', async () => {
  const branches = [z.object({ c: z.string(), b: z.string().nullish() }), z.object({ b: z.string().optional() })];
  assert.equal(await answerTo(echo(z.object({ it: z.union(branches) })), { it: { b: null } }), '{"it":{}}');
});
