import { z } from 'zod';
import type { Store, Writing } from './database.ts';
import { keepErasable } from './erasables.ts';

export interface TimelineEntry {
  at: number;
  step: string | null;
  /** The person who acted. Null for Firebreak itself. */
  actor: string | null;
  kind: string;
  /** Firebreak's own words. */
  detail: string | null;
  /** What the person typed, unless it has been erased. */
  note: string | null;
}

export async function addToTimeline(
  tx: Writing,
  incidentId: string,
  { step, actor, kind, detail, note }: Pick<TimelineEntry, 'kind'> & Partial<Omit<TimelineEntry, 'at'>>,
  noteId?: string,
): Promise<void> {
  const { last } = await tx
    .selectFrom('timeline')
    .select(({ fn }) => fn.max<number | null>('seq').as('last'))
    .where('incident_id', '=', incidentId)
    .executeTakeFirstOrThrow();
  const note_id = note ? await keepErasable(tx, note, noteId) : null;
  await tx
    .insertInto('timeline')
    .values({
      incident_id: incidentId,
      seq: (last ?? 0) + 1,
      at: Date.now(),
      step_id: step,
      actor,
      kind,
      detail,
      note_id,
    })
    .execute();
}

export async function readTimeline(store: Store, incidentId: string): Promise<TimelineEntry[]> {
  const rows = await store
    .selectFrom('timeline')
    .leftJoin('erasables', 'erasables.id', 'timeline.note_id')
    .select(['at', 'step_id as step', 'actor', 'kind', 'detail', 'value as note'])
    .where('incident_id', '=', incidentId)
    .orderBy('seq')
    .execute();
  return rows.map((row) => ({ ...row, note: row.note && z.string().parse(JSON.parse(row.note)) }));
}
