// The samples that need SQLite, PostgreSQL and workerd.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { assertPrintsWhatItSays, testPage } from '../manual/pages.mjs';
import { startPostgres } from './support/postgres.mjs';
import { until } from './support/until.mjs';
import { startWorker } from './support/workerd.mjs';

/** A worker whose Durable Object is the `job` that `sample` makes. */
const workerAround = (sample) => `import { DurableObject } from 'cloudflare:workers';
  import { Agent } from 'flyball';
  import { durableRun } from 'flyball/cloudflare';
  import { loop } from 'flyball/flows';
  import { assistantMessage, ScriptedModel } from 'flyball/testing';
  const [writer, critic] = ['Writer', 'Critic'].map(
    (name) => new Agent({ name, model: ScriptedModel.repeating([assistantMessage(name)]) }),
  );
  export class Job extends DurableObject {
    constructor(ctx, env) {
      super(ctx, env);
      ${sample}
      this.job = job;
    }
    async poll() { await this.job.start('A slogan'); return this.job.status(); }
    alarm() { return this.job.alarm(); }
  }
  export default { fetch: async (_request, env) => Response.json(await env.JOB.getByName('one').poll()) };`;

testPage('docs/durable.md', async (t, take) => {
  const [postgres, folder] = [await startPostgres(), mkdtempSync(join(tmpdir(), 'flyball-manual-'))];
  t.after(() => postgres.stop().then(() => rmSync(folder, { recursive: true })));
  const source = `import { Agent } from 'flyball';
    import { assistantMessage, functionCall, ScriptedModel } from 'flyball/testing';
    import pg from 'pg';
    process.chdir(process.env.FOLDER);
    const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
    const scripted = (...steps) => new ScriptedModel([...steps, [assistantMessage('Refunded.')]]);
    const ask = [functionCall('refund', { order: '42' })];
    const [input, runId, paid] = ['Refund order 42.', 'ticket-1018', []];
    const payments = { refund: async (order) => paid.push(order), findRefund: async (order) => paid.find((it) => it === order) };
    let agent = new Agent({ name: 'Refunds', model: scripted() });
    ${take('js', 1)}
    console.log(result.finalOutput, (await store.list()).join()); // => Refunded. run:ticket-1017
    ${take('js', 1)}
    agent = agent.clone({ model: scripted(ask), tools: [{ ...refund, needsApproval: async () => true }] });
    console.log((await refund.reconcile({ order: '42' })) === NOT_RUN); // => true
    ${take('js', 1)}
    console.log(paid.join(), await refund.reconcile({ order: '42' })); // => 42 42
    ${take('js', 1)}
    await run(agent.clone({ model: scripted() }), input, { store: shared, runId });
    console.log((await shared.list()).join()); // => run:ticket-1018
    await pool.end();`;
  await assertPrintsWhatItSays(source, {
    cwd: import.meta.dirname,
    env: { FOLDER: folder, DATABASE_URL: postgres.url },
  });

  symlinkSync(join(import.meta.dirname, 'node_modules'), join(folder, 'node_modules'));
  writeFileSync(join(folder, 'job.mjs'), workerAround(take('js', 1)));
  const durableObjects = { JOB: { className: 'Job', useSQLite: true } };
  const worker = await startWorker(pathToFileURL(join(folder, 'job.mjs')), { durableObjects });
  t.after(() => worker.stop());
  await until(async () => (await worker.request('GET', '/')).status === 'finished');
  const { report } = await worker.request('GET', '/');
  assert.deepEqual([report.reason, report.turns], ['max_iterations', 10]);
});
