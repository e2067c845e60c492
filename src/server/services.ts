import { EventEmitter } from 'node:events';
import { destination, pino } from 'pino';
import { type Project, writableStatePath } from '../config/project.ts';
import { loadKeyring } from '../config/pseudonym-keys.ts';
import { readSecret } from '../config/secrets.ts';
import { InputError } from '../errors.ts';
import { openStore, POSTGRES_URL } from '../store/database.ts';
import type { Services } from './context.ts';
import { Metrics } from './metrics.ts';

/** Opens a project's state. Close it with `store.destroy`. Logs go to stderr unless a file is named. */
export async function openServices(project: Project, logFile?: string): Promise<Services> {
  const hints: Services['hints'] = new EventEmitter();
  return {
    project,
    hints: hints.setMaxListeners(0),
    keyring: loadKeyring(project, { generate: true }),
    metrics: new Metrics(project.config),
    log: pino({ base: undefined }, destination({ dest: logFile ?? 2, sync: true })),
    store: await openStore(storeLocation(project)),
  };
}

function storeLocation(project: Project): string {
  const { database } = project.config;
  if (!database) return writableStatePath(project, 'firebreak.db');
  const url = readSecret(database, project.root);
  if (POSTGRES_URL.test(url) && URL.canParse(url)) return url;
  throw new InputError('`database` in firebreak.yaml must name a secret such as postgres://user@host/name.');
}
