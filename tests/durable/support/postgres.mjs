import pg from 'pg';
import { startPostgresWith } from './postgres-server.mjs';

export const startPostgres = () => startPostgresWith(pg);
