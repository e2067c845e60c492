import { sql } from 'kysely';
import type { Store } from './database.ts';

export interface FirstWrite {
  /** Null: its trace was purged, so neither its tool nor its outcome is known. */
  tool: string | null;
  at: number;
}

/**
 * For each tool of an agent, its first successful write after a time. The lane asks this, so it steps through the
 * index from tool to tool, and costs two seeks for each however many writes there are.
 */
export async function firstWritesAfter(store: Store, agent: string, time: number): Promise<FirstWrite[]> {
  const { rows } = await sql<{ tool: string | null; at: number | null }>`
    with recursive tools (tool) as (
      select min(done_tool) from events where agent = ${agent} and done_tool is not null
      union all
      select (select min(done_tool) from events where agent = ${agent} and done_tool > tool)
      from tools where tool is not null
    )
    select tool, (
      select min(started_at) from events where agent = ${agent} and done_tool = tool and started_at > ${time}
    ) as at from tools where tool is not null
    union all
    select null, min(started_at) from purged_traces
    where agent = ${agent} and has_writes = 1 and started_at > ${time}`.execute(store);
  return rows.flatMap(({ tool, at }) => (at === null ? [] : [{ tool, at }]));
}

/** How many of an agent's writes with these tools succeeded in each slot of time, numbered from 0 at `since`. */
export async function countWritesBySlot(
  store: Store,
  agent: string,
  tools: readonly string[],
  since: number,
  slotMs: number,
): Promise<Map<number, number>> {
  if (tools.length === 0) return new Map();
  // As literals, since SQLite would take a bound number for a real one, and divide it so.
  const slot = sql<number>`(started_at - ${sql.lit(since)}) / ${sql.lit(slotMs)}`;
  const rows = await store
    .selectFrom('events')
    .select(({ fn }) => [slot.as('slot'), fn.countAll<number>().as('writes')])
    .where('agent', '=', agent)
    .where('done_tool', 'in', tools)
    .where('started_at', '>', since)
    .groupBy('slot')
    .execute();
  return new Map(rows.map((row) => [row.slot, row.writes]));
}
