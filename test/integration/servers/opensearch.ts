import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';
import { install } from './install.ts';

const NOBODY = 65_534;

export async function startOpenSearch() {
  const prefix = join(await install('opensearch=2.19.1', 'openjdk=21'), '..');
  const home = join(prefix, 'libexec/opensearch');
  const folder = dataFolder('opensearch');
  const [port, transport] = [await freePort(), await freePort()];
  const url = `http://${LOOPBACK}:${port}`;
  cpSync(join(home, 'config'), join(folder, 'config'), { recursive: true });
  // The package leaves this folder out, and the server lists it.
  mkdirSync(join(home, 'plugins'), { recursive: true });
  const settings = {
    'network.host': LOOPBACK,
    'http.port': port,
    'transport.port': transport,
    'discovery.type': 'single-node',
    'cluster.routing.allocation.disk.threshold_enabled': false,
    'path.data': join(folder, 'data'),
    'path.logs': folder,
  };
  // It refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, folder]);
  writeFileSync(
    join(folder, 'config/jvm.options'),
    [
      '-Xms256m',
      '-Xmx512m',
      '-XX:TieredStopAtLevel=1',
      '-XX:+UseSerialGC',
      '18-:-Djava.security.manager=allow',
      '-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}',
    ].join('\n'),
  );
  const daemon = await startDaemon(
    [join(home, 'bin/opensearch'), ...Object.entries(settings).map(([key, value]) => `-E${key}=${value}`)],
    {
      folder,
      user,
      env: {
        PATH: '/usr/bin:/bin',
        OPENSEARCH_JAVA_HOME: join(prefix, 'lib/jvm'),
        OPENSEARCH_PATH_CONF: join(folder, 'config'),
        OPENSEARCH_TMPDIR: folder,
      },
      isReady: async () => (await fetch(`${url}/_cluster/health?wait_for_status=yellow`)).ok,
    },
  );
  return { url, ...daemon };
}
