import { join } from 'node:path';
import { test } from 'node:test';
import { launch, outcomeOfPage } from './support/browser.mjs';
import { serveModel } from './support/model-server.mjs';
import { assertConforms, bin, execute, outcomeOfRoute, sandbox, startServer } from './support/sandbox.mjs';

test('Next.js', async (t) => {
  const options = { cwd: join(sandbox, 'next'), env: { NEXT_TELEMETRY_DISABLED: '1' } };
  await execute(bin('next'), ['build'], options);
  const origin = await startServer(t, bin('next'), (port) => ['start', '-H', '127.0.0.1', '-p', port], options);
  const model = await serveModel(t);

  await t.test('a client component', async (t) => assertConforms(await outcomeOfPage(await launch(t), origin, model)));
  await t.test('a Node route', async () => assertConforms(await outcomeOfRoute(`${origin}/node`, model)));
  await t.test('an edge route', async () => assertConforms(await outcomeOfRoute(`${origin}/edge`, model)));
});
