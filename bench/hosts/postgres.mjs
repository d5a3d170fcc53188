// Node, with a PostgreSQL server on loopback. The contender gets its `query` with the task.
import pg from 'pg';
import { startPostgresWith } from '../../tests/durable/support/postgres-server.mjs';
import * as node from './node.mjs';

export async function open(workload, contender) {
  const { query, stop } = await startPostgresWith(pg);
  const { sample } = await node.open({ ...workload, query }, contender);
  return { sample, stop };
}
