import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../../../src/pods/programs.ts';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';
import { query, UNPRIVILEGED } from './postgres.ts';

/** A real PgBouncer in transaction mode, with its defaults otherwise. Gives the database's address through it. */
export async function startPgBouncer(database: string) {
  const folder = dataFolder('pgbouncer');
  const program = findProgram('pgbouncer', folder) ?? findProgram('/usr/sbin/pgbouncer', folder);
  if (!program) throw new Error("Install PgBouncer, such as Debian's package pgbouncer.");
  if (UNPRIVILEGED.uid) chownSync(folder, UNPRIVILEGED.uid, UNPRIVILEGED.gid);
  const url = new URL(database);
  const port = await freePort();
  const settings = {
    listen_addr: LOOPBACK,
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'plain',
    auth_file: 'users',
    pool_mode: 'transaction',
  };
  const lines = [
    '[databases]',
    `* = host=${LOOPBACK} port=${url.port}`,
    '[pgbouncer]',
    ...Object.entries(settings).map((pair) => pair.join(' = ')),
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), lines.join('\n'));
  writeFileSync(join(folder, 'users'), `"${url.username}" "${url.password}"\n`);
  url.port = String(port);
  const { stop } = await startDaemon([program, 'pgbouncer.ini'], {
    folder,
    user: UNPRIVILEGED,
    isReady: () => query(url.href, 'select 1'),
  });
  return { url: url.href, stop };
}
