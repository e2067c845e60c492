import { digest } from '../policy/digest.ts';
import type { Store, Writing } from './database.ts';
import type { AuditRow } from './tables.ts';

export type AuditEntry = Pick<AuditRow, 'actor' | 'action'> &
  Partial<Pick<AuditRow, 'object' | 'purpose' | 'outcome'>>;

/** Appends to the hash chain, in the transaction of the act that it records. */
export async function audit(tx: Writing, entry: AuditEntry): Promise<void> {
  const last = await tx
    .selectFrom('audit')
    .select(['seq', 'hash'])
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  const row = {
    seq: (last?.seq ?? 0) + 1,
    at: Date.now(),
    actor: entry.actor,
    action: entry.action,
    object: entry.object ?? null,
    purpose: entry.purpose ?? null,
    outcome: entry.outcome ?? 'allowed',
  };
  await tx
    .insertInto('audit')
    .values({ ...row, hash: digest([last?.hash ?? null, row]) })
    .execute();
}

/** The newest rows, oldest first. */
export async function readAudit(store: Store, limit: number): Promise<AuditRow[]> {
  const rows = await store.selectFrom('audit').selectAll().orderBy('seq', 'desc').limit(limit).execute();
  return rows.toReversed();
}
