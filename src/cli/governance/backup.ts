import { resolve } from 'node:path';
import { shownPath } from '../../config/files.ts';
import { loadProject, type Project } from '../../config/project.ts';
import { writableStatePath } from '../../config/project-folder.ts';
import { ConflictError, InputError } from '../../errors.ts';
import { LOCAL_ADMIN } from '../../roles.ts';
import type { Services } from '../../server/context.ts';
import { tryLock } from '../../store/server-lock.ts';
import { openServices } from '../../server/services.ts';
import { backUp, forgetMissing } from '../../store/backup.ts';
import { restore } from '../../store/restore.ts';
import { count, timestamp } from '../../wording.ts';
import { type JsonFlag, print } from '../output.ts';

export async function backup(
  file: string | undefined,
  flags: JsonFlag & { forgetMissing?: boolean },
): Promise<void> {
  const project = localProject();
  if (flags.forgetMissing) {
    const forgotten = await withServices(project, ({ store }) => forgetMissing(store, LOCAL_ADMIN.name));
    return print(flags, { forgotten }, () => [`Forgot ${count(forgotten.length, 'backup')}.`, ...forgotten]);
  }
  const name = `${timestamp(Date.now()).replaceAll(':', '')}.db`;
  const path = file === undefined ? writableStatePath(project, 'backups', name) : resolve(file);
  const rows = await withServices(project, (services) => backUp(services, LOCAL_ADMIN.name, path));
  print(flags, { file: path, rows }, () => [
    `Wrote ${shownPath(path)}: ${contentsOf(rows)}.`,
    ...(project.config.pseudonymKeys
      ? []
      : ['A restore also needs .firebreak/pseudonym.key. Keep a copy of it apart.']),
  ]);
}

export async function restoreBackup(file: string, flags: JsonFlag & { withoutKey?: boolean }): Promise<void> {
  const project = localProject();
  const unlock = tryLock(project);
  if (!unlock) throw new ConflictError('A server is running in this project. Stop it, then restore.');
  const options = { ...flags, actor: LOCAL_ADMIN.name, scratch: writableStatePath(project, 'restoring.db') };
  const restored = await withServices(project, (services) =>
    restore(services, resolve(file), options),
  ).finally(unlock);
  print(flags, restored, () => [
    `Restored what the store lacked: ${contentsOf(restored.rows)}.`,
    ...(restored.purgedTraces > 0
      ? [`Left out ${count(restored.purgedTraces, 'trace')} that a purge has deleted since.`]
      : []),
    ...(restored.narrowedEvents > 0
      ? [
          `Left out what today's policy does not allow of ${count(restored.narrowedEvents, 'event')}. The backup itself still holds it.`,
        ]
      : []),
  ]);
}

/** These two read and write the store itself, which no token can. */
function localProject(): Project {
  if (!process.env.FIREBREAK_URL) return loadProject();
  throw new InputError(
    "This command works on the store itself. Run it in the server's project, without FIREBREAK_URL.",
  );
}

async function withServices<T>(project: Project, use: (services: Services) => Promise<T>): Promise<T> {
  const services = await openServices(project);
  return use(services).finally(() => services.close());
}

function contentsOf({ events = 0, incidents = 0, audit = 0 }: Record<string, number>): string {
  return `${count(events, 'event')}, ${count(incidents, 'incident')} and ${count(audit, 'audit entry', 'audit entries')}`;
}
