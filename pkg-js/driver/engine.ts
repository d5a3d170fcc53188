// The wasm instance that new runs go to. Neither a trap nor a swollen heap outlives the runs that are on it.
import { SystemError } from '../errors.js';
import { type Bindings, instantiate, modules } from '../wasm/index.js';
import type { Target } from './protocol.js';

/** wasm memory never shrinks, so an instance past this size takes no more runs and is collected after its last. */
const SWOLLEN_BYTES = 32 << 20;

export type Engine = {
  wasm: Bindings;
  /** What the wasm calls. It has an outlet only during a call, so that the instance keeps no run alive. */
  host: { outlet?: object };
  /** Where the latest request went. It holds the key, so it is behind a function, which no log shows. */
  target?: () => Target;
  decoder: TextDecoder;
  formatVersion: number;
  linked: number;
  users: Set<{ crash(cause: unknown): void }>;
};

let current: Engine | undefined;

function newEngine(): Engine {
  const host = { outlet: undefined };
  const wasm = instantiate(modules[0], host);
  return {
    wasm,
    host,
    target: undefined,
    decoder: new TextDecoder(),
    formatVersion: wasm.format_version(),
    linked: 1,
    users: new Set(),
  };
}

export function currentEngine(): Engine {
  current ??= newEngine();
  linkParts(current);
  return current;
}

/** Adds the parts that have been loaded since the instance was made. */
export function linkParts(engine: Engine): void {
  while (engine.linked < modules.length) new WebAssembly.Instance(modules[engine.linked++], { core: engine.wasm.core });
}

export function retireIfSwollen(engine: Engine): void {
  if (current === engine && engine.wasm.memory.buffer.byteLength > SWOLLEN_BYTES) current = undefined;
}

/** After a trap the instance's memory cannot be trusted, so every run on it fails. */
export function abandon(engine: Engine, cause: unknown): void {
  if (current === engine) current = undefined;
  for (const user of engine.users) {
    engine.users.delete(user);
    user.crash(cause);
  }
}

/** Much `text` gets an instance of its own, as reading it may run out of memory. */
export function engineFor(text: string): Engine {
  return text.length > SWOLLEN_BYTES / 8 ? newEngine() : currentEngine();
}

/** One call that belongs to no live run. */
export function useEngine<T>(text: string, call: (wasm: Bindings) => T): T {
  const engine = engineFor(text);
  try {
    return call(engine.wasm);
  } catch (cause) {
    abandon(engine, cause);
    throw new SystemError(`flyball's WebAssembly failed while reading a run (${cause}).`, undefined, cause);
  } finally {
    retireIfSwollen(engine);
  }
}
