// A bundle is a head and a row for each trace, so that it is written, hashed and sent in pieces, and can grow.
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type RawBuilder, type Selectable, sql } from 'kysely';
import { NoAnswerError } from '../errors.ts';
import { sha256 } from '../digest.ts';
import { type Store, write, type Writing } from './database.ts';
import type { EvidenceRow } from './event-tables.ts';

const HEAD = '';
/** The hash of a take that has begun and not finished. */
const UNSEALED = '';
/** Where a head leaves room for its traces. Inside a JSON string these quotes would be escaped. */
const NO_TRACES = '"traces":[]';
const TEXTS_PER_PAGE = 25;
const KEYS_PER_PAGE = 1000;

export type EvidencePart = Selectable<EvidenceRow>;

/** One bundle, as one take of it left it or is making it. */
export type Take = Pick<EvidencePart, 'incident_id' | 'agent' | 'take'>;

/** The heads of an incident's bundles. */
export function readHeads(store: Store, incidentId: string): Promise<EvidencePart[]> {
  return store
    .selectFrom('evidence')
    .selectAll()
    .where('incident_id', '=', incidentId)
    .where('trace_id', '=', HEAD)
    .where('hash', '!=', UNSEALED)
    .orderBy('agent')
    .execute();
}

/** The text of a bundle, which is JSON, in pieces. */
export async function* bundleText(
  store: Store,
  head: Take & Pick<EvidencePart, 'bundle'>,
): AsyncGenerator<string> {
  const at = head.bundle.indexOf(NO_TRACES) + NO_TRACES.length - 1;
  yield head.bundle.slice(0, at);
  let lead = '';
  for await (const page of latestParts(store, head, 'bundle', TEXTS_PER_PAGE)) {
    yield lead + page.map(({ bundle }) => bundle).join(',');
    lead = ',';
  }
  yield head.bundle.slice(at);
}

/** The traces of a bundle, each with how much of it the store had. */
export async function heldTraces(store: Store, take: Take): Promise<Map<string, number>> {
  const held = new Map<string, number>();
  for await (const page of latestParts(store, take, 'progress', KEYS_PER_PAGE))
    for (const { trace_id, progress } of page) held.set(trace_id, progress);
  return held;
}

export function readPart(store: Store, take: Take, traceId: string): Promise<EvidencePart | undefined> {
  return store
    .selectFrom('evidence')
    .selectAll()
    .where(isIn(take))
    .where('trace_id', '=', traceId)
    .orderBy('take', 'desc')
    .limit(1)
    .executeTakeFirst();
}

/** Begins a take. The bundle stays as it is until that is sealed, and a take that was cut off is carried on. */
export function beginTake(store: Store, incident_id: string, agent: string): Promise<Take> {
  return write(store, async (tx) => {
    const take = { incident_id, agent, take: (await lastTake(tx, { incident_id, agent })) + 1 };
    await tx
      .insertInto('evidence')
      .values({ ...take, trace_id: HEAD, bundle: '', hash: UNSEALED })
      .execute();
    return take;
  });
}

export function addParts(
  store: Store,
  take: Take,
  parts: readonly Pick<EvidencePart, 'trace_id' | 'progress' | 'bundle'>[],
): Promise<void> {
  const rows = parts.map((part) => ({ ...take, ...part, hash: sha256(part.bundle) }));
  return whileLatest(store, take, (tx) => tx.insertInto('evidence').values(rows).execute());
}

export function sealTake(
  store: Store,
  take: Take,
  head: Pick<EvidencePart, 'bundle' | 'hash'>,
): Promise<void> {
  return whileLatest(store, take, async (tx) => {
    await tx.deleteFrom('evidence').where(isIn(take)).where('trace_id', '=', HEAD).execute();
    await tx
      .insertInto('evidence')
      .values({ ...take, ...head, trace_id: HEAD })
      .execute();
  });
}

/** A second worker may take a step over. The first must then add nothing, or the hash would not fit. */
function whileLatest(store: Store, take: Take, change: (tx: Writing) => Promise<unknown>): Promise<void> {
  return write(store, async (tx) => {
    if ((await lastTake(tx, take)) !== take.take)
      throw new NoAnswerError('Another worker is taking the evidence.');
    await change(tx);
  });
}

async function lastTake(store: Store, { incident_id, agent }: Omit<Take, 'take'>): Promise<number> {
  const { last } = await store
    .selectFrom('evidence')
    .select(({ fn }) => fn.max<number | null>('take').as('last'))
    .where('incident_id', '=', incident_id)
    .where('agent', '=', agent)
    .where('trace_id', '=', HEAD)
    .executeTakeFirstOrThrow();
  return last ?? 0;
}

/** The last form of each trace up to a take, in the order of their ids. */
async function* latestParts<Column extends 'bundle' | 'progress'>(
  store: Store,
  take: Take,
  column: Column,
  size: number,
): AsyncGenerator<Pick<EvidencePart, 'trace_id' | Column>[]> {
  for (let after = HEAD; ; await nextTurn()) {
    const { rows } = await sql<Pick<EvidencePart, 'trace_id' | Column>>`
      select trace_id, ${sql.ref(column)} from evidence
      where ${isIn(take)} and trace_id > ${after}
      order by trace_id, take desc limit ${size}`.execute(store);
    if (rows.length > 0) yield rows.filter(({ trace_id }, index) => trace_id !== rows[index - 1]?.trace_id);
    const last = rows[size - 1];
    if (!last) return;
    after = last.trace_id;
  }
}

function isIn({ incident_id, agent, take }: Take): RawBuilder<boolean> {
  return sql`incident_id = ${incident_id} and agent = ${agent} and take <= ${take}`;
}

/** The hash is of the text that is exported, so that `sha256sum` of the file agrees. */
export async function hashOf(store: Store, head: Take & Pick<EvidencePart, 'bundle'>): Promise<string> {
  const hash = createHash('sha256');
  for await (const piece of bundleText(store, head)) hash.update(piece);
  return hash.digest('hex');
}
