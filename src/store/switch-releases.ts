import type { Store, Writing } from './database.ts';
import type { SwitchReleaseRow } from './tables.ts';

type Key = Pick<SwitchReleaseRow, 'agent' | 'holder'>;

export async function noteRelease(tx: Writing, key: Key, failure?: string): Promise<void> {
  await tx
    .insertInto('switch_releases')
    .values({ ...key, asked_at: Date.now(), failure })
    .onConflict((conflict) => {
      const same = conflict.columns(['agent', 'holder']);
      return failure === undefined ? same.doNothing() : same.doUpdateSet({ failure });
    })
    .execute();
}

export async function forgetRelease(tx: Writing, key: Key): Promise<void> {
  await tx
    .deleteFrom('switch_releases')
    .where((eb) => eb.and(key))
    .execute();
}

export function readReleases(store: Store): Promise<SwitchReleaseRow[]> {
  return store.selectFrom('switch_releases').selectAll().orderBy('asked_at').execute();
}
