// A worker in a workerd process of its own, on a loopback port and with no way out to the network.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';

const configWith = (modules) => `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (modules = [${modules}], compatibilityDate = "2026-06-01", compatibilityFlags = ["nodejs_compat"])),
    (name = "internet", network = (allow = [])),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);`;

/** `binary` is workerd's path, and `source` says what esbuild is to bundle. */
export async function startWorkerd(binary, source) {
  const folder = mkdtempSync(join(tmpdir(), 'flyball-workerd-'));
  await build({
    ...source,
    outfile: join(folder, 'worker.mjs'),
    bundle: true,
    format: 'esm',
    conditions: ['workerd'],
    loader: { '.wasm': 'copy' },
    assetNames: '[name]',
    logLevel: 'error',
  });
  const modules = Object.entries({ 'worker.mjs': 'esModule', 'flyball.wasm': 'wasm' })
    .filter(([name]) => existsSync(join(folder, name)))
    .map(([name, kind]) => `(name = "${name}", ${kind} = embed "${name}")`);
  writeFileSync(join(folder, 'config.capnp'), configWith(modules));
  const stdio = ['ignore', 'inherit', 'inherit', 'pipe'];
  const child = spawn(binary, ['serve', 'config.capnp', '--control-fd=3'], { cwd: folder, stdio });
  const [listening] = await Promise.race([once(child.stdio[3], 'data'), once(child, 'exit')]);
  rmSync(folder, { recursive: true });
  const port = JSON.parse(listening)?.port;
  if (!port) throw new Error('workerd did not start.');
  return {
    pid: child.pid,
    async get(path) {
      const response = await fetch(`http://127.0.0.1:${port}${path}`);
      if (!response.ok) throw new Error(`workerd answered ${response.status} to ${path}.`);
      return response.json();
    },
    stop: () => void child.kill('SIGKILL'),
  };
}
