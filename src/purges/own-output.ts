// A connected store may hold what Firebreak itself wrote, which no connector could recognise by itself.
import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { OWN_BACKUPS, OWN_STORE } from '../config/governance.ts';
import type { DataStore, Selector } from '../plugin/kinds.ts';
import { termsOf, valuesFor } from '../plugin/selector.ts';
import { draftOf, isBackup, readBackups } from '../store/backup.ts';
import type { Store } from '../store/database.ts';
import type { GovernanceServices } from './context.ts';

/** A SQLite file, and those that lie beside it while it is open. */
const SQLITE_ENDINGS = ['', '-wal', '-shm', '-journal'];

/** The lines of a plan or a receipt, and when it was asked for. */
export interface PurgeReach {
  stores: readonly string[];
  requestedAt: number;
}

/** The same store, told with each selector of the subjects' pseudonyms and of the backups that are another line's. */
export async function knowingOwnOutput(
  data: DataStore,
  { store, keyring }: GovernanceServices,
  reach: PurgeReach,
): Promise<DataStore> {
  const backupFiles = await backupFilesIn(store, reach);
  function told(selector: Selector): Selector {
    const people = valuesFor(termsOf(selector), 'subject', 'recipient');
    return { ...selector, pseudonyms: people.flatMap((one) => keyring.allPseudonyms(one)), backupFiles };
  }
  const survey = data.survey?.bind(data);
  return {
    ...data,
    count: (selector) => data.count(told(selector)),
    survey: survey && ((selector) => survey(told(selector))),
    remove: (selector) => data.remove(told(selector)),
    lockedUntil: async (selector) => data.lockedUntil?.(told(selector)),
  };
}

async function backupFilesIn(store: Store, { stores, requestedAt }: PurgeReach): Promise<string[]> {
  // A later backup is of a store that this purge had emptied, or else it has added the backups' line.
  const covered = (await readBackups(store)).filter(
    ({ taken_at }) => stores.includes(OWN_BACKUPS) || (stores.includes(OWN_STORE) && taken_at >= requestedAt),
  );
  const files: string[] = [];
  for (const { id, path } of covered) {
    try {
      const real = join(await realpath(dirname(path)), basename(path));
      files.push(draftOf({ id, path: real }));
      if (isBackup(real)) files.push(await realpath(real));
    } catch {
      // What is missing or unreadable is not known to be a backup, so a store treats it as any other file.
    }
  }
  return files.flatMap((file) => SQLITE_ENDINGS.map((ending) => file + ending));
}
