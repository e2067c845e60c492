// A halt must not wait for the record's lock, so its audit entry is stored with it and joins the chain afterwards.
import { randomUUID } from 'node:crypto';
import { audit, readHead } from './audit.ts';
import { type Store, write } from './database.ts';
import type { OutboxRow } from './halt-tables.ts';
import { type LeaseStore, type LeaseWriting, writeLeases } from './leases.ts';

const ENTRIES_AT_ONCE = 500;
/** How far back in the chain an entry is looked for, in case a crash kept it in the outbox too. */
const RECENT_ENTRIES = 10_000;

export async function auditLater(tx: LeaseWriting, entry: Omit<OutboxRow, 'id' | 'at'>): Promise<void> {
  await tx
    .insertInto('audit_outbox')
    .values({ ...entry, id: randomUUID(), at: Date.now() })
    .execute();
}

/** Appends to the chain what waits in the outbox. Call it before reading the chain. */
export async function emptyOutbox({ store, leases }: { store: Store; leases: LeaseStore }): Promise<void> {
  const waiting = await leases
    .selectFrom('audit_outbox')
    .selectAll()
    .orderBy('at')
    .limit(ENTRIES_AT_ONCE)
    .execute();
  if (waiting.length === 0) return;
  await write(store, async (tx) => {
    const { seq } = await readHead(tx);
    for (const { id: _id, ...entry } of waiting) {
      const copy = await tx
        .selectFrom('audit')
        .select('seq')
        .where((eb) => eb.between('seq', seq - RECENT_ENTRIES, seq).and(eb.and(entry)))
        .executeTakeFirst();
      if (!copy) await audit(tx, entry);
    }
  });
  const ids = waiting.map(({ id }) => id);
  await writeLeases(leases, [], (tx) => tx.deleteFrom('audit_outbox').where('id', 'in', ids).execute());
  await emptyOutbox({ store, leases });
}
