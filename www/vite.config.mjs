import { defineConfig } from 'vite';

// A page with these headers may use threads, which speeds up the model in the tab. It works without them.
const headers = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

export default defineConfig({
  base: './',
  // The slim entries leave the wasm out, so the page shows without it. src/wasm.ts fetches it.
  resolve: { alias: [{ find: /^flyball(\/flows|\/stores|\/testing)?$/, replacement: 'flyball/slim$1' }] },
  server: { headers, fs: { allow: ['.', '../dist'] } },
  preview: { headers },
});
