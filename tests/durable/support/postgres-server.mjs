import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Debian keeps the server's programs off the PATH. */
function program(name) {
  const root = '/usr/lib/postgresql';
  if (!existsSync(root)) return name;
  return join(root, String(Math.max(...readdirSync(root).map(Number))), 'bin', name);
}

/** PostgreSQL refuses to run as root. */
function serverAccount() {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Starts a throwaway server on loopback. The tests and the bench each pass their own `pg`. */
export async function startPostgresWith(pg) {
  const folder = mkdtempSync(join(tmpdir(), 'flyball-postgres-'));
  const account = { ...serverAccount(), cwd: folder };
  if (account.uid) chownSync(folder, account.uid, account.gid);
  const password = crypto.randomUUID();
  writeFileSync(join(folder, 'password'), password, { mode: 0o644 });
  const setup = [
    '-D',
    'data',
    '-U',
    'flyball',
    '-A',
    'password',
    '--pwfile=password',
    '-E',
    'UTF8',
    '--no-locale',
    '-N',
  ];
  await promisify(execFile)(program('initdb'), setup, account).catch((cause) => {
    throw new Error('initdb failed. This needs PostgreSQL: apt-get install postgresql.', { cause });
  });

  const port = await freePort();
  const server = spawn(program('postgres'), ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', ''], {
    ...account,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(server, 'exit');
  process.once('exit', () => server.kill('SIGQUIT'));
  await new Promise((resolve, reject) => {
    let log = '';
    server.stderr.on('data', (chunk) => {
      log += chunk;
      if (log.includes('ready to accept connections')) resolve();
    });
    exited.then(() => reject(new Error(`PostgreSQL did not start:\n${log}`)));
  });

  const url = `postgres://flyball:${password}@127.0.0.1:${port}/postgres`;
  const pool = new pg.Pool({ connectionString: url });
  return {
    url,
    query: async (sql, params) => (await pool.query(sql, params)).rows,
    async stop() {
      await pool.end();
      server.kill('SIGTERM');
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}
