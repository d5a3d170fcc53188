import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { startPostgres } from './support/postgres.mjs';
import { until } from './support/until.mjs';
import { startWorker } from './support/workerd.mjs';

const example = (path) => new URL(`../../examples/${path}`, import.meta.url);
const LARGE = JSON.stringify({ order: 'large', cents: 50_000 });

/** A model that takes the customer's message as the arguments of one refund, a payments API, and a review queue. */
async function startServices(t, onRefund = () => {}) {
  const [refunds, reviews] = [[], []];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (request.url === '/reviews') return response.end(String(reviews.push(body)));
    if (request.url === '/refunds') {
      refunds.push({ order: body.order, key: request.headers['idempotency-key'] });
      await onRefund(body, request.headers);
      return response.end(`refunded ${body.order}`);
    }
    const { role, content } = body.messages.at(-1);
    const call = { index: 0, id: 'call_1', type: 'function', function: { name: 'refund', arguments: content } };
    const message = role === 'tool' ? { role: 'assistant', content } : { role: 'assistant', tool_calls: [call] };
    const choice = { index: 0, finish_reason: role === 'tool' ? 'stop' : 'tool_calls' };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [{ ...choice, message }] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { refunds, reviews, env: { MODEL: 'test', MODEL_URL: url, PAYMENTS_URL: url, REVIEWS_URL: `${url}/reviews` } };
}

/** Serves an example with the bindings that its own wrangler.json declares. */
async function deploy(t, folder, bindings) {
  const config = JSON.parse(readFileSync(example(`${folder}/wrangler.json`)));
  const inSqlite = config.migrations?.flatMap((migration) => migration.new_sqlite_classes);
  const objects = (config.durable_objects?.bindings ?? []).map(({ name, class_name: className }) => [
    name,
    { className, useSQLite: inSqlite.includes(className) },
  ]);
  const workflows = (config.workflows ?? []).map((it) => [it.binding, { name: it.name, className: it.class_name }]);
  const worker = await startWorker(example(`${folder}/${config.main}`), {
    bindings,
    compatibilityDate: config.compatibility_date,
    durableObjects: Object.fromEntries(objects),
    workflows: Object.fromEntries(workflows),
    d1Databases: config.d1_databases?.map(({ binding }) => binding),
  });
  t.after(() => worker.stop());
  const reaches = (wanted) =>
    until(
      () => worker.request('GET', '/t1'),
      ({ status }) => status === wanted,
    );
  return { send: (method, body) => worker.request(method, '/t1', body), reaches };
}

test('the Durable Object example refunds once, after an approval', async (t) => {
  const { env, refunds } = await startServices(t);
  const { send, reaches } = await deploy(t, 'durable-object', env);
  for (const _twice of [1, 2]) await send('PUT', LARGE);
  const [{ id }] = (await reaches('interrupted')).approvals;
  assert.equal(refunds.length, 0);
  await send('POST', { id, approved: true });
  await assert.rejects(send('POST', { id, approved: true }), /409/);
  assert.equal((await reaches('finished')).finalOutput, 'refunded large');
  assert.equal(refunds.length, 1);
});

test('the Workflow example refunds once, after an approval', async (t) => {
  const { env, refunds, reviews } = await startServices(t);
  const { send, reaches } = await deploy(t, 'durable-workflow', env);
  for (const _twice of [1, 2]) await send('PUT', LARGE);
  const { id, ticket } = await until(() => reviews[0]);
  assert.deepEqual([ticket, refunds.length], ['t1', 0]);
  await send('POST', { id, approved: true });
  assert.equal((await reaches('complete')).output, 'refunded large');
  assert.equal(refunds.length, 1);
});

test('the PostgreSQL example finishes every ticket though a worker is killed during a refund', async (t) => {
  const workers = [];
  const { env, refunds } = await startServices(t, async ({ order }) => {
    if (order !== 'fatal' || workers.length > 1) return;
    workers[0].kill('SIGKILL');
    for (const _more of [1, 2, 3]) startProcess();
  });
  const postgres = await startPostgres();
  t.after(async () => {
    for (const worker of workers) worker.kill('SIGKILL');
    await postgres.stop();
  });
  // Bundled, so that the example finds `pg` among this suite's packages.
  const entryPoints = [fileURLToPath(example('durable-postgres/worker.mjs'))];
  const bundle = await build({ entryPoints, bundle: true, format: 'esm', packages: 'external', write: false });
  const startProcess = () =>
    workers.push(
      spawn(process.execPath, ['--input-type=module', '-e', bundle.outputFiles[0].text], {
        cwd: import.meta.dirname,
        env: { ...env, DATABASE_URL: postgres.url, LEASE_MS: '1500' },
        stdio: 'inherit',
      }),
    );
  const submit = (order, cents) =>
    postgres.query('INSERT INTO tickets (id, message) VALUES ($1, $2)', [order, JSON.stringify({ order, cents })]);
  const drained = () => until(async () => !(await postgres.query(`SELECT FROM tickets WHERE status = 'open'`)).length);

  await postgres.query(readFileSync(example('durable-postgres/schema.sql'), 'utf8'));
  await submit('fatal', 100);
  startProcess();
  await until(() => workers.length > 1);
  const small = [...'abcdefgh'];
  await Promise.all([submit('large', 50_000), ...small.map((order) => submit(order, 100))]);
  await drained();
  assert.deepEqual(await postgres.query(`SELECT id FROM tickets WHERE status = 'waiting'`), [{ id: 'large' }]);
  await postgres.query(`UPDATE tickets SET decisions = '{"call_1": true}', status = 'open' WHERE id = 'large'`);
  await drained();

  const orders = [...small, 'fatal', 'large'].sort();
  assert.deepEqual(
    await postgres.query('SELECT status, answer FROM tickets ORDER BY id'),
    orders.map((order) => ({ status: 'done', answer: `refunded ${order}` })),
  );
  // The refund that was cut is sent again under the same key, so the payments API acts once on each order.
  assert.equal(refunds.filter(({ order }) => order === 'fatal').length, 2);
  assert.deepEqual([...new Map(refunds.map(({ key, order }) => [key, order])).values()].sort(), orders);
});
