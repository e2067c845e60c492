import Sqlite from 'better-sqlite3';
import { type ProjectFolder, writableStatePath } from '../config/project-folder.ts';
import { errorCode } from '../errors.ts';

/**
 * Takes the state folder's lock, and gives the way to release it, or nothing if a server holds it.
 * It is SQLite's file lock, which the system releases when its holder dies, so it is never stale.
 */
export function tryLock(project: ProjectFolder, waitMs = 0): (() => void) | undefined {
  const lock = new Sqlite(writableStatePath(project, 'serve.lock'), { timeout: waitMs });
  try {
    lock.exec('BEGIN EXCLUSIVE');
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (errorCode(error) === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}
