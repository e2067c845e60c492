import { inBatches } from '../batches.ts';
import { jsonOrText } from '../data.ts';
import { ANY_PSEUDONYM, type Keyring, markOf, PSEUDONYM, withoutSeal } from '../policy/keyring.ts';
import type { Store, Writing } from './database.ts';
import type { EventRow } from './event-tables.ts';
import type { TombstoneRow } from './governance-tables.ts';
import { plainValuesIn, type Subjects } from './subjects.ts';
import { ALL_TIME, type TraceScope } from './trace-scope.ts';

const ANY = '';

type Span = Pick<EventRow, 'trace_id' | 'agent' | 'started_at' | 'body'>;

/** Refuses these traces from now on. */
export function tombstoneTraces(tx: Writing, traceIds: readonly string[], agent = ANY): Promise<void> {
  return add(
    tx,
    traceIds.map((id) => ({ mark: markOrAny(id), agent, ...ALL_TIME })),
  );
}

/** Refuses what the scope covers, whenever it arrives. A subject's later traces fall outside its window. */
export async function tombstoneScope(tx: Writing, scope: TraceScope): Promise<void> {
  const { traceIds, subjects, agent = ANY, since, until } = scope;
  if (traceIds) return tombstoneTraces(tx, traceIds);
  const marks = (subjects?.pseudonyms ?? [ANY]).map(markOrAny);
  // A window that grows with each pass replaces its shorter self.
  for (const batch of inBatches(marks)) {
    await tx
      .deleteFrom('tombstones')
      .where('mark', 'in', batch)
      .where('agent', '=', agent)
      .where('since', '=', since)
      .where('until', '<', until)
      .execute();
  }
  await add(
    tx,
    marks.map((mark) => ({ mark, agent, since, until })),
  );
}

export async function hasTombstones(store: Store): Promise<boolean> {
  return (await store.selectFrom('tombstones').select('mark').limit(1).executeTakeFirst()) !== undefined;
}

/** The traces among these spans that a tombstone refuses, and the purged subjects that they hold. */
export async function findTombstoned(
  store: Store,
  spans: readonly Span[],
  keyring: Keyring,
): Promise<Subjects & { traceIds: Set<string> }> {
  // A plain value is looked up by its pseudonym: a digest with no key would give a short id away.
  const pseudonymsOf = new Map<string, string[]>();
  const traces = new Map<string, { spans: Span[]; names: Set<string> }>();
  for (const span of (await hasTombstones(store)) ? spans : []) {
    const trace = traces.get(span.trace_id) ?? { spans: [], names: new Set([ANY, span.trace_id]) };
    traces.set(span.trace_id, trace);
    trace.spans.push(span);
    for (const pseudonym of span.body.match(ANY_PSEUDONYM) ?? []) trace.names.add(pseudonym);
    for (const value of plainValuesIn(jsonOrText(span.body))) {
      if (PSEUDONYM.test(withoutSeal(value))) continue;
      const pseudonyms = pseudonymsOf.get(value) ?? keyring.allPseudonyms(value);
      pseudonymsOf.set(value, pseudonyms);
      for (const pseudonym of pseudonyms) trace.names.add(pseudonym);
    }
  }
  const tombstones = await tombstonesOf(
    store,
    new Set([...traces.values()].flatMap(({ names }) => [...names])),
  );
  const [traceIds, purged] = [new Set<string>(), new Set<string>()];
  for (const [id, trace] of traces) {
    const applies = ({ agent, since, until }: TombstoneRow): boolean =>
      trace.spans.some(
        (span) =>
          (agent === ANY || agent === span.agent) && span.started_at >= since && span.started_at <= until,
      );
    for (const name of trace.names) {
      if (!tombstones.get(name)?.some(applies)) continue;
      traceIds.add(id);
      if (PSEUDONYM.test(name)) purged.add(name);
    }
  }
  const values = [...pseudonymsOf].flatMap(([value, names]) =>
    names.some((name) => purged.has(name)) ? value : [],
  );
  return { traceIds, pseudonyms: [...purged], values };
}

async function tombstonesOf(store: Store, names: Set<string>): Promise<Map<string, TombstoneRow[]>> {
  const namesByMark = new Map([...names].map((name) => [markOrAny(name), name]));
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

function markOrAny(name: string): string {
  return name === ANY ? ANY : markOf(name);
}
