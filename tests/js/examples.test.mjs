import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** The environment is empty, so that no example finds a real key. */
async function outputOf(name, args = [], env = {}) {
  const file = fileURLToPath(new URL(`../../examples/${name}.mjs`, import.meta.url));
  return (await promisify(execFile)(process.execPath, [file, ...args], { env })).stdout;
}

const EXPECTED = {
  start: /Model: scripted.*reason: completed, turns: 2.*Max turns \(4\) exceeded.*diagnosis: .*"get_order"/s,
  'order-lookup': /^Looking up 42\nLooking up 43\nMax turns \(2\) exceeded.*\nLooking up 51\nYour order is now/,
  'cron-job': /^Warning: costUsd.*\nPartial \(costUsd\): I read \d+ of 900.*\n\d+ turns, \$0\.02\d+\n$/,
  'writer-and-critic': /^completed after 2 rounds: Warm by six/,
  graph: /^completed: 6 findings on heat pumps/,
  goal: /^The goal is paused.*Still failing: export\ncompleted after 3 continuations/,
  'choose-max-turns': /Try 6.*\n.*maxTurns: 8/,
};

for (const [name, expected] of Object.entries(EXPECTED)) {
  test(`examples/${name}.mjs`, async () => assert.match(await outputOf(name), expected));
}

test('npm start takes its turn limit from the flag, or else from the environment', async () => {
  const env = { FLYBALL_MAX_TURNS: ' 3 ' };
  assert.match(await outputOf('start', [], env), /Max turns \(3\) exceeded/);
  assert.match(await outputOf('start', ['--max-turns', 'None'], env), /Limit toolCalls \(25\) exceeded/);
  await assert.rejects(outputOf('start', ['--max-turns', 'ten']), { code: 1, stderr: /^UserError: .*"ten"/ });
});

test('npm start uses the model that the environment names', async (t) => {
  const asked = new Set();
  const server = createServer(async (request, response) => {
    asked.add(`${request.url} ${(await json(request)).model}`);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [{ message: { content: 'From the server' }, finish_reason: 'stop' }] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const env = { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, OPENAI_MODEL: 'local' };
  assert.match(await outputOf('start', [], env), /^Model: local.*From the server/s);
  assert.deepEqual([...asked], ['/v1/chat/completions local']);
});
