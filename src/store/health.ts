import { statfs } from 'node:fs/promises';
import { type Kysely, sql } from 'kysely';
import { connectionOf } from './connection.ts';
import { DiskError } from './failures.ts';

const LEAST_FREE_BYTES = 1024 * 1024;
/** A small write may fit where a large one did not, so a success does not clear a failure. Time does. */
const FAILURE_COUNTS_FOR_MS = 15_000;

/** When a write last failed for the disk's sake, in memory that the server's threads share. */
export class DiskWatch {
  readonly shared: BigInt64Array;

  constructor(shared: BigInt64Array = new BigInt64Array(new SharedArrayBuffer(8))) {
    this.shared = shared;
  }

  readonly noteFailure = (): void => void Atomics.store(this.shared, 0, process.hrtime.bigint());

  get hasFailedLately(): boolean {
    const at = Atomics.load(this.shared, 0);
    return at > 0 && Number(process.hrtime.bigint() - at) / 1e6 < FAILURE_COUNTS_FOR_MS;
  }
}

/** Throws, with the cause, unless the database answers and has room for a write. It takes no lock. */
export async function checkHealth<Tables>(db: Kysely<Tables>, disk: DiskWatch): Promise<void> {
  await sql`select 1 from kysely_migration_lock`.execute(db);
  const file = connectionOf(db).sqlite?.name;
  const space = file === undefined ? undefined : await statfs(file);
  if (disk.hasFailedLately || (space && space.bavail * space.bsize < LEAST_FREE_BYTES))
    throw new DiskError("The store's disk is full, or is refusing writes. Free some space.");
}
