import { SystemError, UserError } from '../errors.ts';
import type * as Exports from './generated/exports.js';
import { link } from './generated/glue.js';

/** One instance of the wasm: its exports as wasm-bindgen wraps them, and its memory. */
export type Bindings = typeof Exports & { memory: WebAssembly.Memory };

type Wasm = WebAssembly.Module | BufferSource;

/** `flyball.wasm`, compiled or as bytes, or a function that gets it when it is first needed. */
export type WasmSource = Wasm | (() => Wasm | Promise<Wasm>);

let source: WasmSource | undefined;
let loading: Promise<WebAssembly.Module> | undefined;

/**
 * Gives `flyball/slim` its WebAssembly. Call it once, before the first run.
 *
 * @example
 * setWasmModule(() => WebAssembly.compileStreaming(fetch('/flyball.wasm')));
 */
export function setWasmModule(wasm: WasmSource): void {
  if (loading) throw new UserError('The wasm is already loaded. Call setWasmModule before the first run.');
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

/** The compiled module. Compiles on first use, and tries again after a failure. */
export function loadModule(): Promise<WebAssembly.Module> {
  loading ??= compile().catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

async function compile(): Promise<WebAssembly.Module> {
  if (!source) {
    throw new UserError("flyball/slim has no wasm. Call setWasmModule first, or import from 'flyball' instead.");
  }
  try {
    const wasm = typeof source === 'function' ? await source() : source;
    return wasm instanceof WebAssembly.Module ? wasm : await WebAssembly.compile(wasm);
  } catch (cause) {
    // Each browser words a policy's refusal in its own way, so the cure is given for every failure.
    const error = new SystemError(
      `Could not load flyball's WebAssembly (${cause}). ` +
        "Under a Content-Security-Policy, add 'wasm-unsafe-eval' to script-src.",
    );
    error.cause = cause;
    throw error;
  }
}

/** A new instance that shares no memory or glue state with any other, so it can be dropped while they live on. */
export function instantiate(module: WebAssembly.Module): Bindings {
  return link(module);
}
