// The samples that need SQLite and PostgreSQL.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { assertPrintsWhatItSays, testPage } from '../manual/pages.mjs';
import { startPostgres } from './support/postgres.mjs';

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
});
