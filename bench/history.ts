// A store's worth of ordinary traces.
import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import type { Project } from '../src/config/project.ts';
import type { TraceEvent } from '../src/policy/event.ts';
import { EventBuilder } from '../src/policy/event-builder.ts';
import { openServices } from '../src/server/services.ts';
import { isSqlite, type Store, write } from '../src/store/database.ts';
import { addEvents } from '../src/store/events.ts';
import { UNIT_MS } from '../src/time.ts';

export const SPANS_PER_TRACE = 10;
export const CUSTOMERS = 200;
/** The newest traces are added as a server adds them. The older ones are copies of those, made in SQL. */
const BUILT_TRACES = 10_000;
const TRACES_PER_WRITE = 1000;

export const POLICY = {
  teams: { 'on-call': { members: ['responder'] } },
  agents: { bench: {} },
  tools: {
    lookup: { effect: 'read', args: { customer: 'pseudonym' } },
    refund: { identity: ['order'], args: { order: 'pseudonym' }, result: { id: 'reference' } },
  },
};

/** The sizes of store to measure, in events. FIREBREAK_BENCH_EVENTS, such as `10000,100000`, names others. */
export function sizes(...usual: number[]): number[] {
  return process.env.FIREBREAK_BENCH_EVENTS?.split(',').map(Number) ?? usual;
}

/**
 * Fills an empty store with a job each second, going back in time: a run, eight reads and a write. One job in a hundred
 * is a redelivery. Gives the time of the newest.
 */
export async function fill(project: Project, events: number): Promise<number> {
  const services = await openServices(project);
  const { store } = services;
  try {
    const { newest } = await store
      .selectFrom('traces')
      .select(({ fn }) => fn.max<number | null>('started_at').as('newest'))
      .executeTakeFirstOrThrow();
    if (newest !== null) return newest;

    const now = Date.now();
    const builder = new EventBuilder(project.config, services.keyring, 'bench');
    const traces = events / SPANS_PER_TRACE;
    for (let first = 0; first < Math.min(traces, BUILT_TRACES); first += TRACES_PER_WRITE) {
      const batch = Array.from({ length: TRACES_PER_WRITE }, (_, index) =>
        traceOf(builder, now, first + index),
      );
      await write(store, (tx) => addEvents(tx, batch.flat()));
    }
    await multiply(store, traces / BUILT_TRACES, now - BUILT_TRACES * UNIT_MS.s);
    return now;
  } finally {
    await services.close();
  }
}

export function traceOf(builder: EventBuilder, now: number, index: number): TraceEvent[] {
  const trace_id = randomBytes(16).toString('hex');
  const order = `order-${index % 100 === 1 ? index - 1 : index}`;
  const job = builder.job({ workId: order });
  const lookup = builder.begin(
    { kind: 'tool', name: 'lookup', args: { customer: `c-${index % CUSTOMERS}` } },
    job,
  );
  const calls = [
    builder.begin({ kind: 'run', name: 'bench', args: {} }, job),
    ...Array.from({ length: SPANS_PER_TRACE - 2 }, () => lookup),
    builder.begin({ kind: 'tool', name: 'refund', args: { order } }, job),
  ];
  return calls.map((call, seq) => {
    const parent_id = seq > 0 ? spanId(0) : undefined;
    const started_at = now - (index + 1) * UNIT_MS.s + seq;
    const place = { trace_id, span_id: spanId(seq), parent_id, seq, started_at };
    return builder.finish(call, place, { code: 'ok', duration_ms: 1 }, { id: `re_${index}` });
  });
}

function spanId(seq: number): string {
  return String(seq + 1).padStart(16, '0');
}

/** A copy is older than the last, and its ids, jobs and acts have other last digits, so it is spread over every index. */
async function multiply(store: Store, times: number, builtSince: number): Promise<void> {
  if (isSqlite(store)) await sql`pragma cache_size = -1500000`.execute(store);
  for (let copy = 1; copy < times; copy++) {
    const digits = sql.lit(copy.toString(16).padStart(4, '0'));
    const shift = sql.lit(copy * BUILT_TRACES * UNIT_MS.s);
    const other = (column: string) =>
      sql`substr(${sql.ref(column)}, 1, length(${sql.ref(column)}) - 4) || ${digits}`;
    // An original that has these last digits already is left out.
    const originals = sql`t.started_at >= ${builtSince} and t.id != ${other('t.id')}`;
    const time = (value: typeof shift) => sql`'"started_at":' || cast(${value} as text)`;
    await write(store, async (tx) => {
      await sql`
        insert into events (trace_id, span_id, agent, started_at, unfinished, is_write, done_tool, act, sensitivity, body)
        select ${other('t.id')}, span_id, e.agent, e.started_at - ${shift}, 0, is_write, done_tool, ${other('act')}, e.sensitivity,
          replace(replace(replace(body, t.id, ${other('t.id')}), work_id, ${other('work_id')}),
            ${time(sql`e.started_at`)}, ${time(sql`e.started_at - ${shift}`)})
        from traces t join events e on trace_id = t.id where ${originals} order by t.started_at`.execute(tx);
      await sql`
        insert into traces (id, agent, started_at, last_at, events, unfinished, sensitivity, work_id, is_whole)
        select ${other('t.id')}, agent, started_at - ${shift}, last_at - ${shift}, events, 0, sensitivity,
          ${other('work_id')}, is_whole
        from traces t where ${originals}`.execute(tx);
    });
  }
  // PostgreSQL would do this by itself within a minute.
  if (!isSqlite(store)) await sql`vacuum analyze`.execute(store);
}
