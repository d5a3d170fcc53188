import assert from 'node:assert/strict';
import { RunState, run } from 'flyball';
import { functionCall, ScriptedModel } from 'flyball/testing';
import { call, say } from '../js/support/chat.mjs';
import { agentOf, greeter, hello, toolOf } from './support/instant.mjs';
import { assertGrowth, held } from './support/memory.mjs';
import { MB, scene, sized } from './support/scene.mjs';

const text = (bytes) => 'Parcel "A-17" left the depot.\n'.repeat(bytes / 30);
const reader = agentOf(
  () => call('read'),
  toolOf('read', () => text(900_000)),
);
const manyResults = () => run(reader, 'Go', { maxTurns: 20 }).catch((error) => error);

const HUGE = {
  'a huge input': async () => assert.equal((await run(greeter, text(8 * MB))).finalOutput, 'Hello'),
  'many large results': async () => assert.equal((await manyResults()).report.toolCalls, 20),
  'a huge saved state': async () => {
    const saved = (await manyResults()).state.toString();
    assert.equal((await RunState.fromString(reader, saved)).history.length, 41);
  },
};

for (const [what, work] of Object.entries(HUGE)) {
  scene(`the memory is given back after ${what}`, {}, async () => {
    await hello();
    const before = await held();
    await work();
    await hello();
    assert.ok((await held()).instances > 1, 'The run was too small to swell its instance.');
    return assertGrowth(before, { js: 2 * MB, wasm: MB / 2 });
  });
}

scene('a row of results of 20 MB each fits 128 MB of heap', { heap: 128 * MB }, async () => {
  const fetched = () => JSON.stringify(['x'.repeat(20 * MB)]);
  const agent = agentOf(() => call('read'), toolOf('read', fetched, { maxResultBytes: 1000 }));
  assert.equal((await run(agent, 'Go').catch((error) => error)).report.toolCalls, 10);
});

scene('runs that share many tools do not each hold a copy of them', { wasm: 32 * MB }, async () => {
  const tools = Array.from({ length: 50 }, (_, at) => toolOf(`t${at}`, assert.fail, { description: text(1000) }));
  const agent = agentOf(() => say('Hello'), ...tools);
  const results = await Promise.all(Array.from({ length: 1000 }, () => run(agent, 'Hi')));
  assert.deepEqual(new Set(results.map(({ finalOutput }) => finalOutput)), new Set(['Hello']));
});

scene(
  'an allocation that fails in wasm ends the runs on that instance, and no later one',
  { wasm: 8 * MB },
  async () => {
    const paying = Promise.withResolvers();
    let payments = 0;
    const pay = toolOf('pay', (_args, _context, { signal }) => {
      payments++;
      paying.resolve(signal);
      return new Promise(() => {});
    });
    const payer = agentOf((body) => (payments && body.includes('"tool"') ? say('Checked') : call('pay')), pay);
    const bystander = run(payer, 'Pay').catch((error) => error);
    const signal = await paying.promise;

    await assert.rejects(run(greeter, text(8 * MB)), { name: 'SystemError' });
    const { name, cause, report, state } = await bystander;
    assert.deepEqual([name, cause.name, report.reason], ['SystemError', 'RuntimeError', 'error']);
    assert.deepEqual([report.effects.map(({ status }) => status), signal.aborted], [['unknown'], true]);
    assert.equal(await hello(), 'Hello');
    assert.deepEqual([(await run(payer, state)).finalOutput, payments], ['Checked', 1]);
  },
);

const TRAPS = sized(20, 200);

scene(`${TRAPS} traps in a row leave nothing behind`, { wasm: 4 * MB }, async () => {
  const trap = async () => {
    await assert.rejects(run(greeter, text(5 * MB)), { name: 'SystemError' });
    assert.equal(await hello(), 'Hello');
  };
  await trap();
  const before = await held();
  for (let round = 0; round < TRAPS; round++) await trap();
  return assertGrowth(before, { js: 2 * MB, wasm: MB / 2 });
});

scene('a scripted model that has been asked 500 times holds one copy of the history', {}, async () => {
  const model = ScriptedModel.repeating([functionCall('count')]);
  await hello();
  const before = await held();
  const agent = greeter.clone({ model, tools: [toolOf('count', () => 'Again.')] });
  await assert.rejects(run(agent, 'Go', { maxTurns: 500 }), { name: 'MaxTurnsExceededError' });
  const figures = await assertGrowth(before, { js: 5 * MB, wasm: 8 * MB });
  assert.deepEqual([model.firstCall.request.input.length, model.lastCall.request.input.length], [1, 999]);
  return figures;
});

scene('the run that used up the wasm memory still reports its effects', { wasm: 8 * MB }, async () => {
  const { name, report } = await manyResults();
  assert.deepEqual([name, report.reason, report.effects[0].status], ['SystemError', 'error', 'ok']);
});
