import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { convertV4MiniflareOptions, Miniflare } from 'miniflare';

/** Bundles a worker and serves it in workerd, with its storage on disk. `options` are Miniflare's bindings. */
export async function startWorker(entry, options) {
  const folder = mkdtempSync(join(tmpdir(), 'flyball-workerd-'));
  await build({
    entryPoints: [fileURLToPath(entry)],
    outfile: join(folder, 'worker.mjs'),
    bundle: true,
    format: 'esm',
    conditions: ['workerd'],
    external: ['cloudflare:*'],
    loader: { '.wasm': 'copy' },
    assetNames: '[name]',
    logLevel: 'error',
  });
  const boot = () =>
    new Miniflare(
      convertV4MiniflareOptions({
        name: 'worker',
        compatibilityDate: '2026-06-01',
        modulesRoot: folder,
        modules: [
          { type: 'ESModule', path: join(folder, 'worker.mjs') },
          { type: 'CompiledWasm', path: join(folder, 'flyball.wasm') },
        ],
        resourcePersistencePath: join(folder, 'storage'),
        host: '127.0.0.1',
        cf: false,
        telemetry: { enabled: false },
        ...options,
      }),
    );
  let runtime = boot();
  await runtime.ready;

  return {
    async request(method, path, body) {
      const text = typeof body === 'object' ? JSON.stringify(body) : body;
      const response = await runtime.dispatchFetch(`http://127.0.0.1${path}`, { method, body: text });
      if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
      return response.json();
    },
    /** Kills the workerd process, and starts another on the same storage. */
    async restart() {
      await runtime.dispose();
      runtime = boot();
      await runtime.ready;
    },
    async stop() {
      await runtime.dispose();
      rmSync(folder, { recursive: true });
    },
  };
}
