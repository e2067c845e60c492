import { EventEmitter } from 'node:events';
import { destination, pino } from 'pino';
import { ClaimDesk } from '../claims/desk.ts';
import type { Project } from '../config/project.ts';
import { writableStatePath } from '../config/project-folder.ts';
import { loadKeyring } from '../config/pseudonym-keys.ts';
import { readSecret } from '../config/secrets.ts';
import { InputError } from '../errors.ts';
import type { Plugins } from '../plugin/registry.ts';
import { moveClaimsOut } from '../store/claim-lifetime.ts';
import { openStore } from '../store/database.ts';
import { checkHealth, DiskWatch } from '../store/health.ts';
import { openLeases } from '../store/leases.ts';
import { POSTGRES_URL } from '../store/postgres.ts';
import type { Stores } from './context.ts';
import { LeasePolls } from './leases.ts';

/** Opens a project's state. Logs go to stderr unless a file is named. */
export async function openStores(
  project: Project,
  plugins: Plugins,
  logFile?: string,
  disk = new DiskWatch(),
): Promise<Stores> {
  const bus: Stores['bus'] = new EventEmitter();
  const keyring = loadKeyring(project, { generate: true });
  const location = storeLocation(project);
  const store = await openStore(location, disk.noteFailure);
  const leases = await openLeases(location, store, disk.noteFailure);
  await moveClaimsOut(store, leases);
  const stores = {
    project,
    bus: bus.setMaxListeners(0),
    keyring,
    log: pino({ base: undefined }, destination({ dest: logFile ?? 2, sync: true })),
    store,
    leases,
    plugins,
    disk,
    async checkHealth() {
      await Promise.all([checkHealth(store, disk), checkHealth(leases, disk)]);
    },
    async close() {
      await Promise.all([store.destroy(), leases.destroy()]);
    },
  };
  return { ...stores, leaseDesk: new LeasePolls(stores), claimDesk: new ClaimDesk(leases, keyring) };
}

function storeLocation(project: Project): string {
  const { database } = project.config;
  if (!database) return writableStatePath(project, 'firebreak.db');
  const url = readSecret(database, project.root);
  if (POSTGRES_URL.test(url) && URL.canParse(url)) return url;
  throw new InputError('`database` in firebreak.yaml must name a secret such as postgres://user@host/name.');
}
