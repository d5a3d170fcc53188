import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';

/**
 * Compares a finished run's report with `ledger`, the `{ effect, key }` rows that its tools wrote outside the journal.
 * Gives the number of effects that were left unknown.
 */
export function audit(report, ledger, expected, reason = 'completed') {
  assert.equal(report.reason, reason);
  let unknown = 0;
  for (const effect of expected) {
    const rows = ledger.filter((row) => row.effect === effect);
    const calls = report.effects.filter(({ tool, args }) => `${tool} ${args.order}` === effect);
    const [{ status, idempotencyKey }, ...repeats] = calls;
    for (const row of rows) assert.equal(row.key, idempotencyKey, `${effect} changed its idempotency key`);
    if (!effect.startsWith('notify')) assert.ok(rows.length <= 1, `${effect} happened ${rows.length} times`);
    for (const repeat of repeats) assert.equal(repeat.status, 'not_run', `${effect} was run for a second request`);
    if (status === 'unknown') unknown++;
    else assert.deepEqual([status, rows.length > 0], ['ok', true], `${effect} was lost`);
  }
  assert.deepEqual(
    ledger.filter((row) => !expected.includes(row.effect)),
    [],
  );
  return unknown;
}

/** Numbers from 0 up to 1 that depend only on the seed. */
export function seededRandom(seed) {
  let draws = 0;
  return () => createHash('md5').update(`${seed}/${draws++}`).digest().readUInt32BE() / 2 ** 32;
}
