import { SystemError, UserError } from '../errors.ts';
import type * as Exports from './generated/exports.js';
import { link } from './generated/glue.js';

/** One instance of the wasm: its exports as wasm-bindgen wraps them, and its memory. */
export type Bindings = typeof Exports & { memory: WebAssembly.Memory; core: WebAssembly.Exports };

type Wasm = WebAssembly.Module | BufferSource;

/** `flyball.wasm`, compiled or as bytes, or a function that gets it when it is first needed. */
export type WasmSource = Wasm | (() => Wasm | Promise<Wasm>);

/** Only the browser's core takes parts. Any other source is the whole module. */
let source: (WasmSource & { takesParts?: boolean }) | undefined;
const parts = new Map<string, WasmSource>();
let loading: Promise<void> | undefined;

/**
 * Gives `flyball/slim` its WebAssembly. Call it once, before the first run.
 *
 * @example
 * setWasmModule(() => WebAssembly.compileStreaming(fetch('/flyball.wasm')));
 */
export function setWasmModule(wasm: WasmSource): void {
  if (loading || modules.length)
    throw new UserError('The wasm is already loaded. Call setWasmModule before the first run.');
  source = wasm;
}

/**
 * Each host's entry passes the exports that need the wasm through this, in a call marked as pure. So a bundle that
 * uses none of them drops the wasm, and all entries share one core that names no way of loading it.
 */
export function withWasm<T>(hostSource: WasmSource, exported: T): T {
  source ??= hostSource;
  return exported;
}

/** As `withWasm`, for an export whose Rust code is a part of its own in the browser's wasm. */
export function withPart<T>(name: string, part: WasmSource, exported: T): T {
  parts.set(name, part);
  return exported;
}

/** A plain string names a Responses model with no import that would bring its part in. */
export function checkProtocol(protocol: string): void {
  if (protocol === 'responses' && source?.takesParts && !parts.has(protocol)) {
    throw new UserError('This bundle lacks the Responses protocol. Make the model with openaiResponses(name).');
  }
}

/** The compiled core, then the parts in the order that they were imported. */
export const modules: WebAssembly.Module[] = [];

/** Compiles what is not in `modules` yet, and tries again after a failure. Nothing to wait for if all is there. */
export function loadModules(): Promise<void> | undefined {
  if (modules.length > (source?.takesParts ? parts.size : 0)) return;
  loading ??= Promise.all([source, ...(source?.takesParts ? parts.values() : [])].slice(modules.length).map(compile))
    .then((compiled) => void modules.push(...compiled))
    .finally(() => {
      loading = undefined;
    });
  // A part may be imported meanwhile.
  return loading.then(loadModules);
}

async function compile(source: WasmSource | undefined): Promise<WebAssembly.Module> {
  if (!source) {
    throw new UserError("flyball/slim has no wasm. Call setWasmModule first, or import from 'flyball' instead.");
  }
  let cure = '';
  try {
    const wasm = await (typeof source === 'function' ? source() : source);
    // Not `instanceof WebAssembly.Module`: Next.js hands edge routes a module from another realm.
    if (Object.prototype.toString.call(wasm) === '[object WebAssembly.Module]') return wasm;
    // Each browser words a policy's refusal in its own way, so any failure to compile bytes gets that advice.
    cure = (wasm as BufferSource | undefined)?.byteLength
      ? " Under a Content-Security-Policy, add 'wasm-unsafe-eval' to script-src."
      : ' Give setWasmModule a WebAssembly.Module, bytes, or a function that gives either.';
    return await WebAssembly.compile(wasm as BufferSource);
  } catch (cause) {
    const error = new SystemError(`Could not load flyball's WebAssembly (${cause}).${cure}`);
    error.cause = cause;
    throw error;
  }
}

/** A new instance that shares no memory or glue state with any other, so it can be dropped while they live on. */
export function instantiate(module: WebAssembly.Module, host: object): Bindings {
  return link(module, host);
}
