import type { Store, Writing } from './database.ts';
import type { NoticeRow } from './tables.ts';

export async function insertNotices(tx: Writing, notices: readonly NoticeRow[]): Promise<void> {
  if (notices.length > 0) await tx.insertInto('notices').values(notices).execute();
}

export function findNotice(store: Store, id: string): Promise<NoticeRow | undefined> {
  return store.selectFrom('notices').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Oldest first. */
export function readPendingNotices(store: Store, incidentId: string): Promise<NoticeRow[]> {
  return store
    .selectFrom('notices')
    .selectAll()
    .where('incident_id', '=', incidentId)
    .where('is_pending', '=', 1)
    .orderBy('queued_at')
    .execute();
}

export async function updateNotice(tx: Writing, id: string, change: Partial<NoticeRow>): Promise<void> {
  await tx.updateTable('notices').set(change).where('id', '=', id).execute();
}
