import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { serveModel } from './support/model-server.mjs';
import { assertConforms, bin, execute, outcomeOfRoute, sandbox, startServer } from './support/sandbox.mjs';

const cwd = join(sandbox, 'worker');
const env = { WRANGLER_SEND_METRICS: 'false', CLOUDFLARE_CF_FETCH_ENABLED: 'false', XDG_CONFIG_HOME: cwd };

function workerdConfig(wasm) {
  const { compatibility_date } = JSON.parse(readFileSync(join(cwd, 'wrangler.json'), 'utf8'));
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      compatibilityDate = "${compatibility_date}",
      modules = [(name = "index.js", esModule = embed "index.js"), (name = "${wasm}", wasm = embed "${wasm}")],
    )),
    (name = "internet", network = (allow = ["local"])),
  ],
  sockets = [(name = "http", service = "main")],
);`;
}

test("workerd, on Wrangler's build", async (t) => {
  const built = join(cwd, 'built');
  await execute(bin('wrangler'), ['deploy', '--dry-run', '--outdir', built], { cwd, env });
  writeFileSync(join(built, 'config.capnp'), workerdConfig(readdirSync(built).find((name) => name.endsWith('.wasm'))));
  const args = (port) => ['serve', 'config.capnp', `--socket-addr=http=127.0.0.1:${port}`];
  const [origin, model] = [await startServer(t, bin('workerd'), args, { cwd: built }), await serveModel(t)];

  await t.test('it has no nodejs_compat', async () => {
    assert.deepEqual(await outcomeOfRoute(`${origin}/node-globals`), ['undefined', 'undefined']);
  });

  await t.test('concurrent requests, from a cold start', async () => {
    const requests = Array.from({ length: 5 }, () => outcomeOfRoute(origin, model));
    for (const outcomes of await Promise.all(requests)) assertConforms(outcomes);
  });

  await t.test('a cancelled request harms no other', async () => {
    const controller = new AbortController();
    const cancelled = fetch(`${origin}/silent?model=${model}`, { signal: controller.signal });
    assert.equal((await fetch(`${model}/arrived/abandoned`)).status, 204);
    const during = outcomeOfRoute(origin, model);
    controller.abort();
    await assert.rejects(cancelled, { name: 'AbortError' });
    assertConforms(await during);
    assertConforms(await outcomeOfRoute(origin, model));
  });
});

test('wrangler dev', async (t) => {
  const args = (port) => ['dev', '--ip', '127.0.0.1', '--port', port, '--inspector-port', '0'];
  const origin = await startServer(t, bin('wrangler'), args, { cwd, env });
  assertConforms(await outcomeOfRoute(origin, await serveModel(t)));
});
