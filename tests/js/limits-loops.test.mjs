import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { LoopDetectedError, RunState, run, tool } from 'flyball';
import { functionCall } from 'flyball/testing';
import { z } from 'zod';
import { agentThat, call, callsOf, runaway, say, spyTool, textsOf, usesOnce } from './support/agents.mjs';
import { failureOf } from './support/failures.mjs';

const { transcripts } = JSON.parse(readFileSync(new URL('../fixtures/transcripts.json', import.meta.url)));

const stuck = (name = 'Stuck') =>
  agentThat(name, () => call('search', { q: 'x' }), { tools: [spyTool('search', () => 'No match.')] });
const notesTo = (agent) =>
  agent.model.calls.filter(({ request }) => /in a loop/.test(textsOf(request.input).at(-1))).map(({ index }) => index);

/** Agents that act out a transcript. */
function actOut(turns) {
  const moves = turns.flat();
  const results = moves.filter((move) => move.tool && move.outcome !== 'bad_arguments');
  const execute = () => {
    const { result, outcome } = results.shift();
    if (outcome) throw new Error(result);
    return result;
  };
  const toCall = (move) =>
    move.to
      ? call(`transfer_to_${move.to}`, move.args)
      : call(move.tool, move.outcome === 'bad_arguments' ? `!${JSON.stringify(move.args)}` : move.args);
  const tools = [...new Set(moves.flatMap((move) => move.tool ?? []))].map((name) => spyTool(name, execute));
  const names = new Set([...moves.flatMap(({ from, to }) => (to ? [from, to] : [])), 'Solo']);
  const script = [...turns];
  const agents = [...names].map((name) => agentThat(name, () => [script.shift()].flat().flatMap(toCall), { tools }));
  for (const agent of agents) agent.handoffs.push(...agents.filter((other) => other !== agent));
  return agents[0];
}

test('each model-labelled transcript is diagnosed through a real run, and no healthy one is stopped', async () => {
  for (const { name, turns, cause, stopsAt } of transcripts) {
    const { report } = await failureOf(run(actOut(turns), 'Go', { maxTurns: turns.length, loopDetection: 'stop' }));
    const expected = [stopsAt ? 'loop' : 'max_turns', stopsAt ?? turns.length, cause];
    assert.deepEqual([report.reason, report.turns, report.cause], expected, name);
  }
});

test('by default a loop is only diagnosed', async () => {
  const agent = stuck();
  const { report } = await failureOf(run(agent, 'Go'));
  assert.deepEqual([report.reason, report.turns, report.cause, notesTo(agent)], ['max_turns', 10, 'repeating', []]);
  assert.match(report.diagnosis, /"search"/);
});

test("'stop' tells the model at the third repeat and throws at the fifth", async () => {
  const agent = stuck();
  const error = await failureOf(run(agent, 'Go', { loopDetection: 'stop' }));
  assert.ok(error instanceof LoopDetectedError);
  assert.deepEqual([error.report.reason, callsOf(agent), notesTo(agent)], ['loop', 5, [3, 4]]);
});

test("'off' diagnoses nothing", async () => {
  const { report } = await failureOf(run(stuck(), 'Go', { loopDetection: 'off' }));
  assert.deepEqual([report.cause, report.diagnosis], [undefined, 'Max turns (10) exceeded']);
});

test('a model that heeds the note finishes', async () => {
  const agent = stuck().clone();
  agent.model.enqueue(...Array(3).fill(call('search')), say('I found nothing.'));
  assert.equal((await run(agent, 'Go', { loopDetection: 'stop' })).report.reason, 'completed');
});

test('repeats are counted across a save, and the loop handler can answer', async () => {
  const agent = stuck();
  const { state } = await failureOf(run(agent, 'Go', { maxTurns: 3, loopDetection: 'stop' }));
  const options = { maxTurns: 20, loopDetection: 'stop', errorHandlers: { loop: () => 'stuck' } };
  const result = await run(agent, await RunState.fromString(agent, state.toString()), options);
  assert.deepEqual(
    [result.finalOutput, result.report.reason, callsOf(agent), notesTo(agent)],
    ['stuck', 'loop', 5, [3, 4]],
  );
});

test("a sub-agent's loop stops the tree, and is the diagnosis when a limit does", async () => {
  const parent = () => usesOnce('Parent', stuck('Child').asTool());
  for (const [options, reason] of [
    [{ loopDetection: 'stop' }, 'loop'],
    [{ limits: { totalTurns: 5 } }, 'limit'],
  ]) {
    const { report } = await failureOf(run(parent(), 'Go', options));
    assert.deepEqual([report.reason, report.cause], [reason, 'repeating']);
    assert.match(report.diagnosis, /"search"/);
  }
});

test('arguments that keep failing their schema are told apart from a failing tool', async () => {
  const book = tool({
    name: 'book',
    description: 'Books',
    parameters: z.object({ day: z.number() }),
    execute: () => 'booked',
  });
  const broken = spyTool('book', () => Promise.reject(new Error('disk full')));
  const causeWith = async (work) => (await failureOf(run(runaway('A', work), 'Go'))).report.cause;
  assert.deepEqual([await causeWith(book), await causeWith(broken)], ['bad_arguments', 'failing_tool']);
});

test('a stop for time names the tool that was still running', async () => {
  const hang = spyTool('hang', () => new Promise(() => {}));
  const { report } = await failureOf(run(runaway('A', hang), 'Go', { limits: { durationMs: 200 } }));
  assert.match(report.diagnosis, /"hang"/);
});

test('an idempotent tool is polled anew on a server that gives every call one id', async () => {
  const poll = spyTool('poll', undefined, { idempotent: true });
  const respond = (_, turn) => (turn < 6 ? [functionCall('poll', {}, { callId: 'call_0' })] : say('ready'));
  const { finalOutput } = await run(agentThat('Poller', respond, { tools: [poll] }), 'Go', { loopDetection: 'stop' });
  assert.deepEqual([finalOutput, poll.seen.length], ['ready', 6]);
});
