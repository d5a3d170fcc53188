// A stateless worker. Load schema.sql, start any number of these on one DATABASE_URL, and insert rows into `tickets`.
// The lease only keeps workers out of each other's way. The journal is what makes it safe when two hold one ticket.
import { setTimeout as sleep } from 'node:timers/promises';
import { RunConflictError, run, StoreError } from 'flyball';
import { sqlStore } from 'flyball/stores';
import pg from 'pg';
import { refundAgent } from '../durable-agent/refunds.mjs';

const LEASE_MS = Number(process.env.LEASE_MS ?? 30_000);
const LEASE_END = `now() + $1 * interval '1 millisecond'`;

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL }).on('error', console.error);
const query = async (sql, params) => (await pool.query(sql, params)).rows;
const store = sqlStore({ dialect: 'postgres', query });
const agent = refundAgent(process.env);

async function claim() {
  const [ticket] = await query(
    `UPDATE tickets SET leased_until = ${LEASE_END}, attempt = attempt + 1 WHERE id = (
       SELECT id FROM tickets WHERE status = 'open' AND leased_until < now() LIMIT 1 FOR UPDATE SKIP LOCKED)
     RETURNING *`,
    [LEASE_MS],
  );
  return ticket;
}

async function answer({ id, message, decisions }) {
  const options = { store, runId: id, maxTurns: 20 };
  let result = await run(agent, message, options);
  const decided = result.interruptions.filter((item) => Object.hasOwn(decisions, item.rawItem.callId));
  for (const item of decided) {
    if (decisions[item.rawItem.callId] === true) result.state.approve(item);
    else result.state.reject(item);
  }
  if (decided.length > 0) result = await run(agent, result.state, options);
  if (result.interruptions.length === 0) return ['done', result.finalOutput];
  return ['waiting', JSON.stringify(result.interruptions.map((item) => item.rawItem))];
}

async function work(ticket) {
  const update = (changes, first, ...more) =>
    query(`UPDATE tickets SET ${changes} WHERE id = $2 AND attempt = $3`, [first, ticket.id, ticket.attempt, ...more]);
  const renewal = setInterval(() => update(`leased_until = ${LEASE_END}`, LEASE_MS).catch(console.error), LEASE_MS / 3);
  const outcome = await answer(ticket).catch((error) => {
    console.error(`Ticket ${ticket.id}: ${error.message}`);
    // Another worker has the run, or will take it when the lease ends.
    if (error instanceof RunConflictError || error instanceof StoreError) return undefined;
    return ['failed', error.message];
  });
  clearInterval(renewal);
  if (outcome) await update(`status = $1, answer = $4, leased_until = '-infinity'`, ...outcome);
}

for (;;) {
  const ticket = await claim();
  await (ticket ? work(ticket) : sleep(200));
}
