// Running an agent to its exit, plain and streamed, and what must hold at every exit.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { inspect, promisify } from 'node:util';
import { run } from 'flyball';
import { KEY } from './chat.mjs';

/** Runs to the end, and gives `{ result, error, state, report }` however that came. */
export async function exitOf(agent, input, options) {
  let result;
  let error;
  try {
    result = await run(agent, input, options);
    if (options?.stream) for await (const _event of result);
  } catch (thrown) {
    error = thrown;
  }
  const exit = error ?? result;
  assertSound(exit);
  return { result, error, state: exit.state, report: exit.report };
}

function assertSound(exit) {
  if (!exit.state || !exit.report) assert.fail(`An exit has no state or no report: ${inspect(exit)}`);
  const idsOf = (type) => exit.state.history.filter((item) => item.type === type).map((item) => item.callId);
  assert.deepEqual(idsOf('function_call_result').sort(), idsOf('function_call').sort());
  assert.equal(new Set(idsOf('function_call')).size, idsOf('function_call').length);
  const shown = [
    exit.state.toString(),
    JSON.stringify(exit.report),
    JSON.stringify(exit),
    inspect(exit, { depth: 20 }),
  ];
  for (const text of shown) assert.ok(!text.includes(KEY), 'An exit holds the API key.');
}

/** Declares a test twice. `body` gets an `exitOf` that is plain or streamed, and the test's context with `stream`. */
export function testBothWays(name, body) {
  for (const stream of [false, true]) {
    test(`${name} (${stream ? 'streamed' : 'plain'})`, { timeout: 120_000 }, (t) =>
      body((agent, input, options) => exitOf(agent, input, { stream, ...options }), Object.assign(t, { stream })),
    );
  }
}

export const statuses = (report) => report.effects.map((effect) => effect.status);

/** Runs a program of this folder in a process of its own, which must end by itself, and parses what it printed. */
export async function inOwnProcess(file, ...args) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, ['--expose-gc', path, ...args], { timeout: 100_000 });
  return JSON.parse(stdout);
}
