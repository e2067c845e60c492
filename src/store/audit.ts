import { digest } from '../digest.ts';
import { transact } from './connection.ts';
import type { Store, Writing } from './database.ts';
import type { AuditRow } from './tables.ts';

const PAGE_ROWS = 2000;

export type AuditEntry = Pick<AuditRow, 'actor' | 'action'> &
  Partial<Pick<AuditRow, 'at' | 'object' | 'purpose' | 'outcome'>>;

/** One row's place in the chain. Kept elsewhere, it vouches for every row up to it. */
export type ChainLink = Pick<AuditRow, 'seq' | 'hash'>;

export interface ChainCheck {
  head: ChainLink;
  problems: { seq: number; problem: 'edited' | 'missing' | 'rewritten'; rows: number }[];
}

/** Appends to the hash chain, in the transaction of the act that it records. */
export async function audit(tx: Writing, entry: AuditEntry): Promise<void> {
  // The head is kept apart from the rows, so cutting off the newest ones leaves a gap too.
  // Writing to it locks it, which is all the order that the chain needs.
  const head = await tx
    .updateTable('audit_head')
    .set({ id: 1 })
    .returning(['seq', 'hash'])
    .executeTakeFirstOrThrow();
  const row = {
    seq: head.seq + 1,
    at: entry.at ?? Date.now(),
    actor: entry.actor,
    action: entry.action,
    object: entry.object ?? null,
    purpose: entry.purpose ?? null,
    outcome: entry.outcome ?? 'allowed',
  };
  const hash = digest([head.hash, row]);
  await tx
    .insertInto('audit')
    .values({ ...row, hash })
    .execute();
  await tx.updateTable('audit_head').set({ seq: row.seq, hash }).execute();
}

/** Records an act that changes nothing else: a read, or a refusal. */
export function auditAlone(store: Store, entry: AuditEntry): Promise<void> {
  return transact(store, [], (tx) => audit(tx, entry));
}

export function readHead(store: Store): Promise<ChainLink> {
  return store.selectFrom('audit_head').select(['seq', 'hash']).executeTakeFirstOrThrow();
}

export interface AuditFilter {
  actor?: string | undefined;
  action?: string | undefined;
  outcome?: AuditRow['outcome'] | undefined;
  since?: number | undefined;
}

/** The newest rows, oldest first. */
export async function readAudit(store: Store, limit: number, filter: AuditFilter = {}): Promise<AuditRow[]> {
  let query = store
    .selectFrom('audit')
    .selectAll()
    .where('at', '>=', filter.since ?? 0);
  for (const column of ['actor', 'action', 'outcome'] as const) {
    const value = filter[column];
    if (value !== undefined) query = query.where(column, '=', value);
  }
  return (await query.orderBy('seq', 'desc').limit(limit).execute()).toReversed();
}

/** Every row after this one, oldest first. */
export async function* auditRows(store: Store, afterSeq = 0): AsyncGenerator<AuditRow> {
  for (let after: number | undefined = afterSeq; after !== undefined;) {
    const page: AuditRow[] = await store
      .selectFrom('audit')
      .selectAll()
      .where('seq', '>', after)
      .orderBy('seq')
      .limit(PAGE_ROWS)
      .execute();
    yield* page;
    after = page[PAGE_ROWS - 1]?.seq;
  }
}

/** @param anchor An earlier head. Without one, a chain that was recomputed from the edit onwards passes. */
export async function verifyChain(store: Store, anchor?: ChainLink): Promise<ChainCheck> {
  const head = await readHead(store);
  const problems: ChainCheck['problems'] = [];
  let last: ChainLink = { seq: 0, hash: '' };
  const noteGapBefore = (seq: number): void => {
    if (seq > last.seq + 1)
      problems.push({ seq: last.seq + 1, problem: 'missing', rows: seq - last.seq - 1 });
  };
  for await (const { hash, ...row } of auditRows(store)) {
    const { seq } = row;
    noteGapBefore(seq);
    if (seq === last.seq + 1 && hash !== digest([last.hash, row]))
      problems.push({ seq, problem: 'edited', rows: 1 });
    else if ([head, anchor].some((link) => link?.seq === seq && link.hash !== hash))
      problems.push({ seq, problem: 'rewritten', rows: 1 });
    last = { seq, hash };
  }
  noteGapBefore(Math.max(head.seq, anchor?.seq ?? 0) + 1);
  return { head: last, problems };
}
