// Vercel's edge functions compile no bytes at run time either, and ask for a module with this suffix.
export { default as source } from './flyball.wasm?module';
