import assert from 'node:assert/strict';
import { MemorySession, Runner, RunState, run } from 'flyball';
import { END, graph, loop } from 'flyball/flows';
import { deleteRun, memoryStore } from 'flyball/stores';
import { call } from '../js/support/chat.mjs';
import { ENDINGS, staged } from '../js/support/endings.mjs';
import { agentOf, greeter, hello, thenEcho, toolOf } from './support/instant.mjs';
import { assertGrowth, held, memories } from './support/memory.mjs';
import { MB, scene, sized } from './support/scene.mjs';

async function outcomeOf(started) {
  try {
    const result = await started;
    if (result.completed) for await (const _event of result);
    return result;
  } catch (error) {
    return error;
  }
}

/** Each makes one run and checks how it ended. The last few go through objects that outlive every run. */
function kindsOfRun() {
  const [runner, store, { signal }] = [
    new Runner({ observers: [{ onStep() {} }] }),
    memoryStore(),
    new AbortController(),
  ];
  const clerkWith = (tool) => agentOf(thenEcho(call(tool.name, { input: 'Hi' })), tool);
  const nested = clerkWith(greeter.asTool({ toolName: 'greet', toolDescription: 'Greets.' }));
  const careful = clerkWith(toolOf('pay', () => 'Hello', { needsApproval: true }));
  const greet = async (_state, step) => ({ text: (await step.run(greeter, 'Hi')).finalOutput });
  const flow = graph({ start: 'greet', nodes: { greet }, edges: { greet: END } });
  const lasting = [
    (options) => outcomeOf(runner.run(nested, 'Hi', { ...options, session: new MemorySession() })),
    (options, runId) =>
      outcomeOf(run(nested, 'Hi', { ...options, store, runId })).finally(() => deleteRun(store, runId)),
    async (options) => ({ finalOutput: (await outcomeOf(flow.run({}, options))).finalOutput.text }),
    async (options) => {
      const paused = await outcomeOf(run(careful, 'Pay', options));
      const state = await RunState.fromString(careful, paused.state.toString());
      state.approve(state.getInterruptions()[0]);
      return outcomeOf(run(careful, state, options));
    },
  ];
  return [
    ...Object.values(ENDINGS).map((ending) => async (stream) => {
      const [agent, input, options] = staged(ending);
      const { report } = await outcomeOf(run(agent, input, { ...options, stream }));
      assert.equal(report.reason, ending.reason ?? 'error');
    }),
    ...lasting.map((start) => async (stream, id) => {
      assert.equal((await start({ stream, signal }, `run-${id}`)).finalOutput, 'Hello');
    }),
  ];
}

const RUNS = sized(3000, 100_000);

scene(`${RUNS} runs with mixed exits leave the heap and the wasm memory flat`, {}, async () => {
  const kinds = kindsOfRun();
  let started = 0;
  const runUpTo = (total) => {
    const lane = async () => {
      while (started < total) {
        const id = started++;
        await kinds[id % kinds.length](Math.floor(id / kinds.length) % 2 === 1, id);
      }
    };
    return Promise.all(Array.from({ length: 100 }, lane));
  };
  // Until then the heap grows by compiled code.
  const warmUp = sized(2000, 10_000);
  await runUpTo(warmUp);
  const before = await held();
  await runUpTo(warmUp + RUNS);
  assert.equal((await held()).instances, 1, 'A fresh instance would hide a leak.');
  return assertGrowth(before, { js: 1.5 * MB, wasm: MB / 2 });
});

for (const stream of [false, true]) {
  const count = sized(1000, 5000);
  scene(`${count} ${stream ? 'streamed' : 'plain'} runs at once each get their own answer`, {}, async () => {
    const [everyoneIsIn, goOn] = [Promise.withResolvers(), Promise.withResolvers()];
    let arrived = 0;
    const wait = toolOf('wait', async (_args, { context }) => {
      if (++arrived === count) everyoneIsIn.resolve();
      await goOn.promise;
      return `Order ${context.id}`;
    });
    const agent = agentOf(thenEcho(call('wait')), wait);
    await hello();
    const before = await held();
    const ids = Array.from({ length: count }, (_, id) => id);
    const answers = ids.map(async (id) => (await outcomeOf(run(agent, 'Go', { stream, context: { id } }))).finalOutput);
    await everyoneIsIn.promise;
    const atOnce = await assertGrowth(before, { js: count * 30_000, wasm: count * 30_000 });
    goOn.resolve();
    assert.deepEqual(
      await Promise.all(answers),
      ids.map((id) => `Order ${id}`),
    );
    assert.equal(arrived, count);
    // An instance of up to 32 MiB is kept for later runs.
    return `In flight: ${atOnce} Afterwards: ${await assertGrowth(before, { js: 5 * MB, wasm: 32 * MB })}`;
  });
}

scene('a loop of 1,500 rounds does not keep the history that each round read', { wasm: 14 * MB }, async () => {
  assert.equal((await loop([greeter], 'Hi', { maxIterations: 1500 })).iterations, 1500);
});

// Past 64 MB, V8 answers each step with a full collection.
scene('the wasm memory of 4,000 runs at once grows in few steps', {}, async () => {
  await hello();
  const sizes = new Set();
  const wait = toolOf('wait', async () => {
    sizes.add(memories[0].deref().buffer.byteLength);
    if (++started < 4000) await run(agent, 'Go');
    return 'Done';
  });
  const agent = agentOf(thenEcho(call('wait')), wait);
  let started = 0;
  await run(agent, 'Go');
  assert.ok(Math.max(...sizes) > 20 * MB && sizes.size < 60, `${sizes.size} steps to ${Math.max(...sizes)} bytes`);
});
