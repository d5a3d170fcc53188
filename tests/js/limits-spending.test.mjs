import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Agent, run } from 'flyball';
import { agentThat, call, callsOf, pause, runaway, spyTool, usesOnce } from './support/agents.mjs';
import { BillingServer, SAMPLES } from './support/billing-server.mjs';
import { failureOf } from './support/failures.mjs';

const clampOf = (body) => body.max_tokens ?? body.max_completion_tokens;

/** A parent that asks `width` children at once, and then answers. */
function fanOut(server, width, respond) {
  const child = new Agent({ name: 'child', model: server.model(respond) });
  const calls = Array.from({ length: width }, (_, n) => ['child', { input: `part ${n}` }]);
  const model = server.model(({ messages }) => (messages.at(-1).role === 'tool' ? { text: 'merged' } : { calls }));
  return new Agent({ name: 'parent', model, tools: [child.asTool()] });
}

test('a model that writes all it may is clamped to the cap, and its cut answer is no final output', async () => {
  for (const [limit, max] of [
    ['tokens', 1000],
    ['costUsd', 0.01],
  ]) {
    const server = new BillingServer();
    const agent = new Agent({ name: 'A', model: server.model(() => ({ text: 'It all began', writes: Infinity })) });
    assert.equal((await failureOf(run(agent, 'Go', { limits: { [limit]: max } }))).limit, limit);
    assert.ok(server[limit] <= max && server[limit] > 0.9 * max, `${server[limit]} against ${max}`);
  }
});

test('an input that alone is over the cap is never sent, whatever its script', async () => {
  for (const { kind, text, tokens } of SAMPLES) {
    const agent = runaway();
    const error = await failureOf(run(agent, text.repeat(50), { limits: { tokens: 47 * tokens.cl100k } }));
    assert.deepEqual([error.limit, callsOf(agent)], ['tokens', 0], kind);
  }
});

test('missing usage is estimated, never taken as zero', async () => {
  const server = new BillingServer();
  const model = server.model(() => ({ calls: [['work', { text: SAMPLES[0].text }]], usage: false }));
  const agent = new Agent({ name: 'A', model, tools: [spyTool('work')] });
  const { limit, report } = await failureOf(run(agent, 'Go', { maxTurns: null, limits: { tokens: 5000 } }));
  assert.deepEqual([limit, report.usage.estimated], ['tokens', true]);
  assert.ok(server.tokens <= 5000 && server.tokens > 2000, `${server.tokens}`);
});

test('a reply that is cut by the clamp has used all of it, though it shows little and has no counts', async () => {
  const server = new BillingServer();
  const agent = new Agent({ name: 'A', model: server.model(() => ({ text: 'Hm', writes: Infinity, usage: false })) });
  const { state } = await failureOf(run(agent, 'Go', { limits: { tokens: 2000 } }));
  await failureOf(run(agent, state));
  assert.equal(server.requests.length, 1);
});

test('parallel children cannot each spend what is left', async () => {
  const server = new BillingServer();
  const parent = fanOut(server, 8, () => ({ text: 'Long', writes: Infinity }));
  assert.equal((await failureOf(run(parent, 'Go', { limits: { tokens: 6000 } }))).limit, 'tokens');
  assert.ok(server.tokens <= 6000, `${server.tokens}`);
});

test('a generous cap changes nothing: children run at once, on a server that refuses a high output limit', async () => {
  for (const limits of [{ tokens: 300_000 }, { tokens: 1e9 }, { costUsd: 2 }]) {
    const server = new BillingServer({ maxOutput: 4096 });
    const parent = fanOut(server, 8, () => pause(100).then(() => ({ text: 'part', writes: 4000 })));
    const { finalOutput, report } = await run(parent, 'Go', { limits });
    assert.deepEqual([finalOutput, report.turns, report.toolErrors, server.mostInFlight], ['merged', 10, 0, 8]);
  }
});

test('children that tools start late still run at once', async () => {
  const server = new BillingServer({ maxOutput: 1e6 });
  const child = new Agent({ name: 'child', model: server.model(() => pause(300).then(() => ({ text: 'part' }))) });
  const execute = ({ n }, _context, details) =>
    pause(10 * n)
      .then(() => run(child, 'Go', { details }))
      .then(() => 'ok');
  const model = server.model(({ messages }) =>
    messages.length > 2 ? { text: 'merged' } : { calls: [0, 1, 2, 3].map((n) => ['ask', { n }]) },
  );
  await run(new Agent({ name: 'parent', model, tools: [spyTool('ask', execute)] }), 'Go', {
    limits: { tokens: 300_000 },
  });
  assert.equal(server.mostInFlight, 4);
});

test("an answer cut by the model's own maximum is not blamed on the budget", async () => {
  const model = new BillingServer({ maxOutput: 512 }).model(() => ({ text: 'It all began', writes: Infinity }));
  await assert.rejects(run(new Agent({ name: 'A', model }), 'Go', { limits: { tokens: 50_000 } }), {
    name: 'OutputTruncatedError',
  });
});

test('a child whose answer fits the budget is not stopped by the share that its siblings left it', async () => {
  const server = new BillingServer({ maxOutput: 100_000 });
  const parent = fanOut(server, 8, ({ messages }) => ({
    text: 'part',
    writes: messages.at(-1).content === 'part 0' ? 6000 : 0,
  }));
  assert.equal((await run(parent, 'Go', { limits: { tokens: 30_000 } })).finalOutput, 'merged');
  assert.ok(server.tokens <= 30_000);
});

test("the clamp never raises the caller's own output limit", async () => {
  const server = new BillingServer();
  const agent = new Agent({ name: 'A', model: server.model(() => ({ text: 'Hi' })), modelSettings: { maxTokens: 50 } });
  await run(agent, 'Go', { limits: { tokens: 2000 } });
  assert.deepEqual(server.requests.map(clampOf), [50]);
});

test('the report adds up the cost of the whole tree', async () => {
  const server = new BillingServer();
  const { report } = await run(
    fanOut(server, 3, () => ({ text: 'part' })),
    'Go',
  );
  assert.equal(report.usage.totalTokens, server.tokens);
  assert.ok(Math.abs(report.costUsd - server.costUsd) < 1e-9);
});

test('costUsd without a price is refused before any call, wherever in the tree the model is', async () => {
  const priced = (agent) => Object.assign(agent.model, { price: { input: 1, output: 1 } }) && agent;
  const handsOff = agentThat('Triage', () => call('transfer_to_Runaway'), { handoffs: [runaway()] });
  for (const agent of [runaway(), priced(usesOnce('Parent', runaway().asTool())), priced(handsOff)]) {
    await assert.rejects(run(agent, 'Go', { limits: { costUsd: 1 } }), { name: 'UserError', message: /price/ });
    assert.equal(callsOf(agent), 0);
  }
});
