// `flyball/slim`: the main entry without the wasm, which the caller supplies.
export * from '../index.ts';
export { setWasmModule, type WasmSource } from './index.ts';
