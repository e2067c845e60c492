import { TraceEvent } from '../policy/event.ts';
import { UNIT_MS } from '../time.ts';
import type { Store, Writing } from './database.ts';
import type { RollbackRow } from './tables.ts';

const SAMPLED_EVENTS = 500;

export async function addRollback(tx: Writing, rollback: RollbackRow): Promise<void> {
  await tx
    .insertInto('rollbacks')
    .values(rollback)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export function readRollbacks(store: Store, connector: string, prompt: string): Promise<RollbackRow[]> {
  return store
    .selectFrom('rollbacks')
    .selectAll()
    .where('connector', '=', connector)
    .where('prompt', '=', prompt)
    .execute();
}

/** The prompt versions of an agent's events just before a moment, or just after it, within a day. */
export async function promptVersionsNear(
  store: Store,
  agent: string,
  side: 'before' | 'after',
  at: number,
): Promise<string[]> {
  const [from, to] = side === 'before' ? [at - UNIT_MS.d, at] : [at, at + UNIT_MS.d];
  const rows = await store
    .selectFrom('events')
    .select('body')
    .where('agent', '=', agent)
    .where('started_at', '>=', from)
    .where('started_at', '<', to)
    .orderBy('started_at', side === 'before' ? 'desc' : 'asc')
    .limit(SAMPLED_EVENTS)
    .execute();
  return [...new Set(rows.flatMap(({ body }) => TraceEvent.parse(JSON.parse(body)).prompt_version ?? []))];
}
