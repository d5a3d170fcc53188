// Watches the wasm instances that flyball makes, and plays the scene that its argument names.
import { setImmediate as idle } from 'node:timers/promises';
import { MemorySession, RunState, run } from 'flyball';
import { agentOn, never, spyTool } from './agents.mjs';
import { call, say, scriptedChat } from './chat.mjs';

const instances = [];
const { Instance } = WebAssembly;
WebAssembly.Instance = class {
  constructor(module, imports) {
    const { exports } = new Instance(module, imports);
    // A part adds its code to an instance that is already watched.
    if (imports.core) return;
    const watched = { memory: new WeakRef(exports.memory), traps: false };
    instances.push(watched);
    const trappable = (member) =>
      typeof member === 'function'
        ? (...args) => {
            if (watched.traps) throw new WebAssembly.RuntimeError('unreachable');
            return member(...args);
          }
        : member;
    this.exports = Object.fromEntries(Object.entries(exports).map(([name, member]) => [name, trappable(member)]));
  }
};

/** A run that has read and is now paying, until `finish` is called. */
async function paying(options) {
  let finish;
  const finished = new Promise((resolve) => {
    finish = resolve;
  });
  const pay = spyTool('pay', () => finished);
  const agent = agentOn(scriptedChat([call('read'), call('pay'), say('Paid')]), [spyTool('read'), pay]);
  const exit = run(agent, 'Pay', options)
    .then((result) => result.completed?.then(() => result) ?? result)
    .catch((error) => error);
  await pay.started;
  return { agent, pay, exit, finish };
}

const hello = (input = 'Hi') => run(agentOn(scriptedChat([say('Hello')])), input);
const swell = () => hello('x'.repeat(12 << 20));

async function trap() {
  instances.at(-1).traps = true;
  await hello().catch(() => {});
  await idle();
}

const scenes = {
  async trapAtStart() {
    await hello();
    instances.at(-1).traps = true;
    const [first, second] = await Promise.allSettled([hello(), hello()]);
    return [first.reason.name, second.value?.finalOutput];
  },
  async trap() {
    const elsewhere = await paying();
    // A swollen instance takes no more runs, so the next two get one of their own.
    await swell();
    const victims = [await paying(), await paying({ stream: true })];
    instances.at(-1).traps = true;
    victims[0].finish('paid');
    const errors = await Promise.all(victims.map((victim) => victim.exit));
    elsewhere.finish('paid');
    const failures = errors.map(({ name, cause, report }) => ({
      name,
      cause: cause.name,
      reason: report.reason,
      effects: report.effects.map(({ tool, status }) => `${tool} ${status}`),
    }));
    const { agent, pay } = victims[1];
    const resumed = await run(agent, await RunState.fromString(agent, errors[1].state.toString()));
    return {
      failures,
      toolWasAborted: pay.seen[0].details.signal.aborted,
      elsewhere: (await elsewhere.exit).finalOutput,
      next: (await hello()).finalOutput,
      resumed: [resumed.finalOutput, pay.seen.length],
    };
  },

  async trapWithSession() {
    const [sessions, ends] = [[new MemorySession(), new MemorySession()], []];
    const observers = [{ onStep: ({ kind, endMs, status }) => endMs !== null && ends.push(`${kind} ${status}`) }];
    const victims = [
      await paying({ session: sessions[0], observers }),
      await paying({ session: sessions[1], stream: true }),
    ];
    instances.at(-1).traps = true;
    victims[0].finish('paid');
    const errors = await Promise.all(victims.map((victim) => victim.exit));
    const kept = async (session) =>
      (await session.getItems()).map(({ role, name, status }) => role ?? `${name} ${status}`);
    const saved = await Promise.all(sessions.map(kept));
    await run(victims[1].agent, errors[1].state, { session: sessions[1] });
    const failures = errors.map(({ name, report }) => `${name} ${report.reason}`);
    return {
      failures,
      saved,
      ends: ends.slice(-2),
      resumed: await kept(sessions[1]),
      paid: victims[1].pay.seen.length,
    };
  },

  async trapAroundSaving() {
    const writes = [];
    const sessionOf = (name) => Object.assign(new MemorySession(), { addItems: () => writes.push(name) && never() });
    const controller = new AbortController();
    const saving = await paying({ session: sessionOf('in flight'), signal: controller.signal });
    saving.finish('paid');
    await idle();
    const reused = { session: sessionOf('own') };
    const aborted = await paying(Object.assign(reused, { signal: controller.signal }));
    reused.session = sessionOf("another's");
    aborted.pay.isEnabled = () => writes.push('a callback');
    instances.at(-1).traps = true;
    controller.abort();
    const errors = await Promise.all([saving.exit, aborted.exit]);
    return { writes, names: errors.map(({ name }) => name) };
  },

  async trapInWrite() {
    const outcomeOf = async (fails) => {
      const session = new MemorySession();
      session.addItems = async (items) => {
        session.addItems = fails ? () => Promise.reject(new Error('down')) : MemorySession.prototype.addItems;
        await trap();
        // As a database would, so that the items cannot be told by reading them back.
        await session.addItems(items.map((item, id) => ({ ...item, id: `${id}` })));
      };
      const { exit, finish } = await paying({ session });
      finish('paid');
      return [/could not be saved/.test((await exit).message), (await session.getItems()).length];
    };
    return { lands: await outcomeOf(false), fails: await outcomeOf(true) };
  },

  async trapInGuardrail() {
    const session = new MemorySession();
    const outputGuardrails = [{ name: 'check', execute: () => trap().then(never) }];
    const agent = agentOn(scriptedChat([call('pay'), say('Unchecked')]), [spyTool('pay')], { outputGuardrails });
    const { name } = await run(agent, 'Hi', { session }).catch((error) => error);
    return [name, (await session.getItems()).map(({ role, name }) => role ?? name)];
  },

  async swelling() {
    const sizes = () => instances.map(({ memory }) => memory.deref()?.buffer.byteLength ?? 0);
    // Results are plain data, so keeping one must not keep the instance.
    const kept = await swell();
    const [swollen] = sizes();
    await hello();
    for (let round = 0; round < 3; round++) await idle().then(() => globalThis.gc());
    return { swollen, after: sizes(), output: kept.finalOutput };
  },

  async churn() {
    const tools = [spyTool('pay', never, { timeoutMs: 1 })];
    const round = async () => {
      const replies = [say('Hello'), call('pay'), call('invented'), say('So', 'length')];
      const start = (_, at) => run(agentOn(scriptedChat([replies[at % 4]]), tools), 'Hi', { maxTurns: 1 });
      await Promise.allSettled(Array.from({ length: 20 }, start));
      return instances.at(-1).memory.deref().buffer.byteLength;
    };
    const sizes = [];
    while (sizes.length < 100) sizes.push(await round());
    return { growth: sizes.at(-1) - sizes[10], instances: instances.length };
  },
};

console.log(JSON.stringify(await scenes[process.argv[2]]()));
