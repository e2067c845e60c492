import { copyFileSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { z } from 'zod';
import { shownPath } from '../config/files.ts';
import type { Project } from '../config/project.ts';
import { errorCode, InputError } from '../errors.ts';
import type { Keyring } from '../policy/keyring.ts';
import { LOCAL_ADMIN } from '../roles.ts';
import { audit, auditRows, readHead, verifyChain } from './audit.ts';
import { BACKUP_VERSION, KEY_PROBE, NOT_BACKED_UP, removeDatabase, type BackupSource } from './backup.ts';
import { withdrawCases } from './cases.ts';
import { dropEndedClaims, moveClaimsOut } from './claim-lifetime.ts';
import { openStore, type Store, write, type Writing } from './database.ts';
import { deleteTraces } from './events.ts';
import { agentsIn, moveLeasesOut, raiseCounters } from './leases.ts';
import { Readmission } from './readmission.ts';
import { queueSignal, readUnfinished } from './signals.ts';
import { insertMissing, pagesOf, type Table, tablesOf } from './table-copy.ts';
import type { EventRow } from './event-tables.ts';
import type { AuditRow } from './tables.ts';
import { tombstoneTraces, findTombstoned } from './tombstones.ts';

const Info = z.object({ version: z.int(), probe: z.string() });

/** Rows of these are deleted on purpose, so a store that has outlived the backup knows better. */
const RELEASED_BY_DELETING = new Set([
  'halts',
  'replicas',
  'evidence',
  'kept_writes',
  'backups',
  'reconciliations',
  'findings',
]);
/** These are not copied. They follow from the rows that are added to the others. */
const BUILT_ANEW = new Set(['audit_head', 'events', 'traces', 'open_writes']);

export interface Restored {
  /** The rows that the store lacked, by table. */
  rows: Record<string, number>;
  /** The backup's traces that have been purged since. */
  purgedTraces: number;
  /** Its events that held something which today's policy does not allow. */
  narrowedEvents: number;
}

export interface RestoreOptions {
  actor: string;
  /** A path for a working copy. The backup itself is only read. */
  scratch: string;
  /** Go ahead even if the backup's pseudonyms were made with a key that the keyring lacks. */
  withoutKey?: boolean | undefined;
}

/**
 * Adds what the backup has and the store lacks, in one transaction. Where both have a row, today's stays, so
 * no purge, hold, halt, revocation or audit entry is undone, and no step of an incident runs a second time.
 */
export async function restore(
  { store, leases, keyring, project }: BackupSource & { project: Project },
  file: string,
  { actor, scratch, withoutKey }: RestoreOptions,
): Promise<Restored> {
  removeDatabase(scratch);
  try {
    const { probe } = copyChecked(file, scratch);
    if (!withoutKey && !keyring.allPseudonyms(KEY_PROBE).includes(probe)) {
      throw new InputError(
        `${shownPath(file)} was made with a pseudonym key that this project lacks, so no purge could find a subject in it. ` +
          'Put back .firebreak/pseudonym.key or add the key to `pseudonymKeys`. If it is lost, give --without-key.',
      );
    }
    const backup = await openStore(scratch);
    try {
      const purgedTraces = await dropPurged(store, backup, keyring);
      const readmission = new Readmission(project.config, keyring);
      await write(backup, (tx) => readmission.narrowCopies(tx));
      const rows = await write(store, async (tx) => {
        const merged = { ...(await merge(tx, backup)), events: await readmission.addEvents(tx, backup) };
        await audit(tx, { actor, action: 'store.restore' });
        for (const { id } of await readUnfinished(tx)) await queueSignal(tx, id);
        return merged;
      });
      const moved = { ...(await moveLeasesOut(store, leases)), ...(await moveClaimsOut(store, leases)) };
      return { rows: { ...rows, ...moved }, purgedTraces, narrowedEvents: readmission.narrowedEvents };
    } finally {
      await backup.destroy();
    }
  } finally {
    removeDatabase(scratch);
  }
}

function copyChecked(file: string, scratch: string): z.infer<typeof Info> {
  const refuse = (cause: string): InputError => new InputError(`${shownPath(file)}: ${cause}`);
  let database: Sqlite.Database | undefined;
  let info: z.infer<typeof Info>;
  let integrity: unknown;
  try {
    copyFileSync(file, scratch);
    database = new Sqlite(scratch);
    info = Info.parse(database.prepare('select * from backup_info').get());
    integrity = database.pragma('integrity_check', { simple: true });
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT') throw refuse('there is no such file.');
    if (code?.startsWith('E')) throw refuse(`it cannot be copied into the state folder (${code}).`);
    throw refuse('it is damaged, or was not written by `firebreak backup`. Nothing was restored.');
  } finally {
    database?.close();
  }
  if (integrity !== 'ok') throw refuse('it is damaged. Nothing was restored; try an older backup.');
  if (info.version !== BACKUP_VERSION) throw refuse('a newer Firebreak wrote it. Upgrade this one.');
  return info;
}

/** Applies today's tombstones to the working copy, so that no purged byte reaches the store. */
async function dropPurged(store: Store, backup: Store, keyring: Keyring): Promise<number> {
  const purged = { traceIds: new Set<string>(), pseudonyms: new Set<string>(), values: new Set<string>() };
  async function judge(spans: Parameters<typeof findTombstoned>[1]): Promise<void> {
    const { traceIds, pseudonyms, values } = await findTombstoned(store, spans, keyring);
    for (const id of traceIds) purged.traceIds.add(id);
    for (const pseudonym of pseudonyms) purged.pseudonyms.add(pseudonym);
    for (const value of values) purged.values.add(value);
  }
  for await (const page of pagesOf<EventRow>(backup, { name: 'events', key: ['trace_id', 'span_id'] }))
    await judge(page);
  const traceIds = [...purged.traceIds];
  await write(backup, async (tx) => {
    await withdrawCases(tx, { traceIds, pseudonyms: [...purged.pseudonyms], values: [...purged.values] });
    // A case that is withdrawn today may have outlived its trace, and its links must not come back.
    for (const { id } of await store.selectFrom('cases').select('id').execute())
      await tx.deleteFrom('case_links').where('case_id', '=', id).execute();
    await tombstoneTraces(tx, traceIds);
    await deleteTraces(tx, traceIds);
    await tx.deleteFrom('tokens').where('name', '=', LOCAL_ADMIN.name).execute();
  });
  return traceIds.length;
}

async function merge(tx: Writing, backup: Store): Promise<Restored['rows']> {
  const hasOutlived = await leadsThrough(tx, backup);
  await dropEndedClaims(backup, hasOutlived);
  const isWanted = ({ name }: Table): boolean =>
    !NOT_BACKED_UP.has(name) && !BUILT_ANEW.has(name) && !(hasOutlived && RELEASED_BY_DELETING.has(name));
  const later = hasOutlived ? [] : await takeDivergedAudit(tx, backup);
  const rows: Restored['rows'] = {};
  for (const table of (await tablesOf(backup)).filter(isWanted)) {
    let added = 0;
    for await (const page of pagesOf(backup, table)) added += await insertMissing(tx, table.name, page);
    rows[table.name] = added;
  }
  for (const entry of later) await audit(tx, entry);
  // The store may be the older of the two, as when backups are restored one after another.
  for (const { id, revoked_at } of await backup.selectFrom('tokens').selectAll().execute()) {
    if (revoked_at !== null)
      await tx
        .updateTable('tokens')
        .set({ revoked_at })
        .where('id', '=', id)
        .where('revoked_at', 'is', null)
        .execute();
  }
  await raiseCounters(tx, await agentsIn(backup));
  return rows;
}

/** Whether the store's audit chain runs through the backup's head: it is the same store, later on. */
async function leadsThrough(tx: Writing, backup: Store): Promise<boolean> {
  const { seq, hash } = await readHead(backup);
  const row = await tx.selectFrom('audit').select('hash').where('seq', '=', seq).executeTakeFirst();
  return row?.hash === hash;
}

/** Takes out the entries that a new or older store has made by itself, to chain them after the backup's. */
async function takeDivergedAudit(tx: Writing, backup: Store): Promise<Omit<AuditRow, 'seq' | 'hash'>[]> {
  const [broken] = (await verifyChain(tx)).problems;
  let shared = 0;
  const entries: Omit<AuditRow, 'seq' | 'hash'>[] = [];
  const theirs = auditRows(backup);
  for await (const row of auditRows(tx)) {
    if (entries.length === 0 && (await theirs.next()).value?.hash === row.hash) shared = row.seq;
    else entries.push(row);
  }
  await tx.deleteFrom('audit').where('seq', '>', shared).execute();
  await tx
    .updateTable('audit_head')
    .set(await readHead(backup))
    .execute();
  // Chaining them anew would otherwise hide that they had been tampered with.
  const warning = { at: Date.now(), actor: 'restore', action: 'audit.was-broken', purpose: null };
  return broken ? [...entries, { ...warning, object: String(broken.seq), outcome: 'allowed' }] : entries;
}
