// Runs every file of tests/fixtures/wire through the package, with each way of splitting its bytes.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setImmediate as idle } from 'node:timers/promises';
import { Agent, anthropic, gemini, openaiChat, openaiResponses, run, tool } from 'flyball';

const MODELS = { chat: openaiChat, responses: openaiResponses, anthropic, gemini };
const folder = new URL('../fixtures/wire/', import.meta.url);

function seededSizes(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return 1 + (state % 90);
  };
}

const SPLITS = {
  whole: () => () => Number.POSITIVE_INFINITY,
  'a byte at a time': () => () => 1,
  'seed 1': () => seededSizes(1),
  'seed 2': () => seededSizes(2),
};

function respond({ status, headers, body }, nextSize) {
  let rest = new TextEncoder().encode(body);
  async function pull(controller) {
    if (rest.length === 0) return controller.close();
    const size = nextSize();
    // Chunks that come without a pause are joined before they are read.
    if (size % 2) await idle();
    controller.enqueue(rest.slice(0, size));
    rest = rest.subarray(size);
  }
  return new Response(new ReadableStream({ pull }), { status, headers });
}

async function play({ protocol, stream, responses }, nextSize) {
  const [requests, toolCalls] = [[], []];
  const recorded = (name, properties, answer) =>
    tool({
      name,
      description: name,
      parameters: { type: 'object', properties, required: Object.keys(properties), additionalProperties: false },
      execute(args) {
        toolCalls.push({ name, args });
        return answer(args);
      },
    });
  const fetch = async (_, { body }) => respond(responses[requests.push(body) - 1], nextSize);
  const agent = new Agent({
    name: 'Agent',
    model: MODELS[protocol]('test-model', { baseURL: 'http://127.0.0.1:9/v1', fetch }),
    modelSettings: { retry: { backoff: { initialDelayMs: 1 } } },
    tools: [
      recorded('lookup', { id: { type: 'string' } }, ({ id }) => `found:${id}`),
      recorded('now', {}, () => 'noon'),
    ],
  });
  try {
    const result = await run(agent, 'go', { stream });
    if (stream) {
      for await (const _ of result);
      await result.completed;
    }
    return { requests, toolCalls, result };
  } catch (error) {
    return { requests, toolCalls, error };
  }
}

function check(expect, { requests, toolCalls, result, error }) {
  if (expect.rejects) {
    assert.ok(error?.report, `expected a failed run, not ${error ?? result.finalOutput}`);
    if (expect.rejects !== true) assert.ok(error.message.includes(expect.rejects), error.message);
  } else {
    assert.ifError(error);
    assert.equal(result.finalOutput, expect.finalOutput);
  }
  assert.deepEqual(toolCalls, expect.toolCalls);
  if (expect.requests) assert.equal(requests.length, expect.requests);
  if (expect.usage) {
    const { inputTokens, outputTokens } = result.report.usage;
    assert.deepEqual({ inputTokens, outputTokens }, expect.usage);
  }
  const last = requests.at(-1);
  for (const text of expect.lastRequestIncludes ?? []) assert.ok(last.includes(text), `no ${text} in ${last}`);
  for (const text of expect.lastRequestExcludes ?? []) assert.ok(!last.includes(text), `${text} in ${last}`);
}

for (const file of readdirSync(folder).filter((name) => name.endsWith('.json'))) {
  const given = JSON.parse(readFileSync(new URL(file, folder), 'utf8'));
  for (const [split, sizes] of Object.entries(SPLITS)) {
    test(`${file}, ${split}`, async () => check(given.expect, await play(given, sizes())));
  }
}
