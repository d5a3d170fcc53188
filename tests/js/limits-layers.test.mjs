// Options that meet from several places: a runner, a run, and the runs under it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Runner, run } from 'flyball';
import { graph } from 'flyball/flows';
import { runaway, spyTool, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

test("a limit that is undefined in a run leaves its runner's in force, and null lifts it", async () => {
  const runner = new Runner({ limits: { toolCalls: 2 } });
  const stopOf = async (toolCalls) => (await failureOf(runner.run(runaway(), 'Go', { limits: { toolCalls } }))).report;
  assert.deepEqual([(await stopOf(undefined)).limit, (await stopOf(null)).reason], ['toolCalls', 'max_turns']);
});

test("a run's observers join its runner's", async () => {
  const heard = [0, 0];
  const [first, second] = heard.map((_, at) => ({ onStep: () => heard[at]++ }));
  await failureOf(new Runner({ observers: [first] }).run(runaway(), 'Go', { maxTurns: 1, observers: [first, second] }));
  assert.deepEqual(heard, [6, 6]);
});

test('a nested run may name only the observers that watch its tree', async () => {
  const observers = [{ onStep() {} }];
  const execute = (_args, _context, details) => run(runaway(), 'Go', { details, observers, maxTurns: 1 });
  const errorUnder = async (options) =>
    (await run(usesOnce('Parent', spyTool('ask', execute)), 'Go', options)).report.lastToolError;
  assert.match(await errorUnder({}), /UserError.*observers/);
  assert.match(await errorUnder({ observers }), /Max turns/);
});

test("an agent tool's wrong options are refused when it is made", () => {
  for (const limits of [{ token: 5 }, { tokens: -1 }, { costUsd: Number.NaN }]) {
    for (const place of ['runOptions', 'runConfig']) {
      assert.throws(() => runaway().asTool({ [place]: { limits } }), { name: 'UserError', message: /limits/ });
    }
  }
  for (const runOptions of [{ stream: true }, { runId: 'a' }, { details: {} }, { observers: [] }]) {
    assert.throws(() => runaway().asTool({ runOptions }), { name: 'UserError', message: /cannot be set/ });
  }
});

test('an agent tool that its own signal cancels has failed, streamed or not', async () => {
  for (const onStream of [undefined, () => {}]) {
    const child = runaway().asTool({ runOptions: { signal: AbortSignal.abort() }, onStream });
    assert.equal((await run(usesOnce('Parent', child), 'Go')).report.effects[0].status, 'error');
  }
});

test('a finished run says so if an agent under it stopped short', async () => {
  const node = async (_, step) => ({ text: (await step.run(runaway(), 'Go')).finalOutput });
  const { report } = await graph({ start: 'node', nodes: { node } }).run({}, { maxTurns: 2, wrapUp: true });
  assert.equal(report.diagnosis, 'The run finished, but "Runaway" under it did not (max_turns).');

  const payer = usesOnce('Payer', spyTool('pay', undefined, { needsApproval: true }));
  const careless = spyTool('ask', (_args, _context, details) => run(payer, 'Go', { details }).then(() => 'ok'));
  assert.match((await run(usesOnce('Parent', careless), 'Go')).report.diagnosis, /"Payer" .*interrupted/);
});
