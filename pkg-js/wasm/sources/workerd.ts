// Cloudflare Workers compile no bytes at run time: the module must be imported.
export { default as source } from './flyball.wasm';
