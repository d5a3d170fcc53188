// Real processes on real databases: killed at random moments, and racing each other.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { audit, seededRandom } from '../js/durable/audit.mjs';
import { DESK_EFFECTS } from '../js/durable/refund-desk.mjs';
import { startPostgres } from './support/postgres.mjs';

const KILLS = Number(process.env.FLYBALL_KILLS ?? 12);
assert.ok(KILLS >= 1, 'FLYBALL_KILLS must be a number from 1 up');

const folder = mkdtempSync(join(tmpdir(), 'flyball-processes-'));
const postgres = await startPostgres();
after(async () => {
  await postgres.stop();
  rmSync(folder, { recursive: true });
});

function newLedger(name) {
  const path = join(folder, `${name}.ledger`);
  writeFileSync(path, '');
  return { path, rows: () => readFileSync(path, 'utf8').split('\n').filter(Boolean).map(JSON.parse) };
}

/** `ended` gives the process's result, or nothing if it was killed. */
function startDesk(job) {
  const child = fork(new URL('support/desk-process.mjs', import.meta.url), [JSON.stringify(job)], {
    execArgv: ['--no-warnings'],
  });
  let result;
  child.on('message', (message) => {
    if (message.report) result = message;
  });
  const ended = once(child, 'close').then(([code, signal]) => {
    assert.ok(signal === 'SIGKILL' || code === 0, `the process ended with ${signal ?? code}`);
    return result;
  });
  return { child, ended };
}

for (const dialect of ['sqlite', 'postgres']) {
  const databaseFor = (table) => ({
    dialect,
    table,
    address: dialect === 'sqlite' ? join(folder, `${table}.db`) : postgres.url,
  });

  test(`${dialect}: ${KILLS} kills at random moments repeat no effect`, async (t) => {
    const random = seededRandom(dialect);
    const totals = { kills: 0, runs: 0, effects: 0, unknown: 0 };
    while (totals.kills < KILLS) {
      const runId = `${dialect}-${totals.runs++}`;
      const ledger = newLedger(runId);
      let result;
      while (!result) {
        const { child, ended } = startDesk({ database: databaseFor('killed'), runId, ledger: ledger.path });
        // Counting signs of progress spreads the kills over the run, however slowly this machine starts a process.
        let signsLeft = totals.kills < KILLS ? Math.floor(random() * 24) : Infinity;
        let timer;
        child.on('message', () => {
          if (signsLeft-- === 0) timer = setTimeout(() => child.kill('SIGKILL'), random() * 6);
        });
        result = await ended;
        clearTimeout(timer);
        if (!result) totals.kills++;
      }
      assert.equal(result.finalOutput, 'desk is done');
      totals.unknown += audit(result.report, ledger.rows(), DESK_EFFECTS);
      totals.effects += ledger.rows().length;
    }
    assert.ok(totals.effects > 0);
    t.diagnostic(JSON.stringify(totals));
  });

  test(`${dialect}: 8 processes race to create the table and finish one run, and repeat no effect`, async (t) => {
    const ledger = newLedger(`${dialect}-race`);
    const job = { database: databaseFor('raced'), runId: 'race', ledger: ledger.path, isRace: true };
    const racers = Array.from({ length: 8 }, () => startDesk(job));
    await Promise.all(racers.map(({ child, ended }) => Promise.race([once(child, 'message'), ended])));
    for (const { child } of racers) child.send('go');
    const results = await Promise.all(racers.map(({ ended }) => ended));

    for (const { finalOutput, report } of results) {
      assert.equal(finalOutput, 'desk is done');
      assert.deepEqual(report.effects, results[0].report.effects);
    }
    const unknown = audit(results[0].report, ledger.rows(), DESK_EFFECTS);
    const conflicts = results.reduce((sum, result) => sum + result.conflicts, 0);
    assert.ok(conflicts > 0, 'the processes never met');
    t.diagnostic(JSON.stringify({ conflicts, effects: ledger.rows().length, unknown }));
  });
}
