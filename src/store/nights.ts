import type { Store, Writing } from './database.ts';
import type { NightRow } from './tables.ts';

/** More than a year of nights. */
const MAX_NIGHTS = 400;

export async function putNight(tx: Writing, row: NightRow): Promise<void> {
  await tx
    .insertInto('nights')
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const newest = tx.selectFrom('nights').select('id').orderBy('published_at', 'desc').limit(MAX_NIGHTS);
  await tx.deleteFrom('nights').where('id', 'not in', newest).execute();
}

export function listNights(store: Store): Promise<Omit<NightRow, 'body'>[]> {
  return store
    .selectFrom('nights')
    .select(['id', 'published_at', 'published_by', 'verdict', 'findings'])
    .orderBy('published_at', 'desc')
    .execute();
}

export function findNight(store: Store, id: string): Promise<NightRow | undefined> {
  return store.selectFrom('nights').selectAll().where('id', '=', id).executeTakeFirst();
}
