import { inBatches } from '../batches.ts';
import { sha256 } from '../policy/digest.ts';
import { ANY_PSEUDONYM, PSEUDONYM } from '../policy/keyring.ts';
import type { Store, Writing } from './database.ts';
import type { TombstoneRow } from './governance-tables.ts';
import type { EventRow } from './event-tables.ts';
import { END_OF_TIME, type TraceScope } from './trace-scope.ts';

const ANY = '';

type Span = Pick<EventRow, 'trace_id' | 'agent' | 'started_at' | 'body'>;

/** Refuses these traces from now on. */
export function buryTraces(tx: Writing, traceIds: readonly string[], agent = ANY): Promise<void> {
  return add(
    tx,
    traceIds.map((id) => ({ mark: markOf(id), agent, since: 0, until: END_OF_TIME })),
  );
}

/** Refuses what the scope covers, whenever it arrives. A subject's later traces fall outside its window. */
export function buryScope(tx: Writing, scope: TraceScope): Promise<void> {
  const { traceIds, pseudonyms = [ANY], agent = ANY, since, until } = scope;
  if (traceIds) return buryTraces(tx, traceIds);
  return add(
    tx,
    pseudonyms.map((name) => ({ mark: markOf(name), agent, since, until })),
  );
}

/** The traces among these spans that a tombstone refuses, and the purged pseudonyms that they hold. */
export async function findBuried(
  store: Store,
  spans: readonly Span[],
): Promise<{ traceIds: Set<string>; pseudonyms: Set<string> }> {
  const buried = { traceIds: new Set<string>(), pseudonyms: new Set<string>() };
  if (!(await store.selectFrom('tombstones').select('mark').limit(1).executeTakeFirst())) return buried;

  const traces = new Map<string, { spans: Span[]; names: Set<string> }>();
  for (const span of spans) {
    const trace = traces.get(span.trace_id) ?? { spans: [], names: new Set([ANY, span.trace_id]) };
    traces.set(span.trace_id, trace);
    trace.spans.push(span);
    for (const pseudonym of span.body.match(ANY_PSEUDONYM) ?? []) trace.names.add(pseudonym);
  }
  const tombstones = await tombstonesOf(
    store,
    new Set([...traces.values()].flatMap(({ names }) => [...names])),
  );
  for (const [id, trace] of traces) {
    const applies = ({ agent, since, until }: TombstoneRow): boolean =>
      trace.spans.some(
        (span) =>
          (agent === ANY || agent === span.agent) && span.started_at >= since && span.started_at <= until,
      );
    for (const name of trace.names) {
      if (!tombstones.get(name)?.some(applies)) continue;
      buried.traceIds.add(id);
      if (PSEUDONYM.test(name)) buried.pseudonyms.add(name);
    }
  }
  return buried;
}

/** The spans that may be stored. The rest of a refused trace is refused too, when it comes. */
export async function withoutBuried<Row extends Span>(tx: Writing, spans: Row[]): Promise<Row[]> {
  const { traceIds } = await findBuried(tx, spans);
  if (traceIds.size === 0) return spans;
  const refused = spans.filter(({ trace_id }) => traceIds.has(trace_id));
  // Each tombstone names the sender, so that no agent can have another's spans refused.
  for (const agent of new Set(refused.map((span) => span.agent))) {
    const ids = refused.filter((span) => span.agent === agent).map(({ trace_id }) => trace_id);
    await buryTraces(tx, [...new Set(ids)], agent);
  }
  return spans.filter(({ trace_id }) => !traceIds.has(trace_id));
}

async function tombstonesOf(store: Store, names: Set<string>): Promise<Map<string, TombstoneRow[]>> {
  const namesByMark = new Map([...names].map((name) => [markOf(name), name]));
  const found = new Map<string, TombstoneRow[]>();
  for (const marks of inBatches([...namesByMark.keys()])) {
    for (const row of await store.selectFrom('tombstones').selectAll().where('mark', 'in', marks).execute()) {
      const name = namesByMark.get(row.mark) ?? ANY;
      found.set(name, [...(found.get(name) ?? []), row]);
    }
  }
  return found;
}

async function add(tx: Writing, tombstones: TombstoneRow[]): Promise<void> {
  for (const rows of inBatches(tombstones)) {
    await tx
      .insertInto('tombstones')
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

function markOf(name: string): string {
  return name === ANY ? ANY : sha256(name).slice(0, 32);
}
