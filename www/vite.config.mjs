import { defineConfig } from 'vite';

// A page with these headers may use threads, which speeds up the model in the tab. It works without them.
const headers = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

export default defineConfig({
  base: './',
  build: { chunkSizeWarningLimit: 1000 },
  server: { headers, fs: { allow: ['.', '../dist'] } },
  preview: { headers },
});
