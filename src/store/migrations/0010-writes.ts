import { type Kysely, type Migration, sql } from 'kysely';
import { actsOf, isSentWrite } from '../../policy/acts.ts';
import { isRecord, jsonOrText } from '../../data.ts';
import { sha256 } from '../../digest.ts';
import { TraceEvent } from '../../policy/event.ts';
import { gapsOf } from '../../policy/gaps.ts';

const PAGE_TRACES = 200;

type Database = Kysely<unknown>;

export const writes: Migration = {
  async up(db) {
    await indexWrites(db);
    await summarizeTraces(db);
    await fillFromEvents(db);
    await sql`create index doubtful_traces on traces (started_at, id) where is_whole = 0`.execute(db);
    await indexKeptWrites(db);
    await splitEvidence(db);

    await db.schema
      .createTable('open_writes')
      .addColumn('trace_id', 'text', (c) => c.notNull())
      .addColumn('span_id', 'text', (c) => c.notNull())
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('source', 'text', (c) => c.notNull())
      .addColumn('awaited_since', 'bigint')
      .addPrimaryKeyConstraint('open_writes_key', ['trace_id', 'span_id'])
      .execute();
    await sql`create index open_writes_awaited on open_writes (awaited_since)`.execute(db);

    await db.schema
      .createTable('purged_traces')
      .addColumn('mark', 'text', (c) => c.notNull())
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('started_at', 'bigint', (c) => c.notNull())
      .addColumn('last_at', 'bigint', (c) => c.notNull())
      .addColumn('has_writes', 'integer', (c) => c.notNull())
      .addColumn('has_gap', 'integer', (c) => c.notNull())
      .addPrimaryKeyConstraint('purged_traces_key', ['agent', 'last_at', 'mark'])
      .execute();
  },
};

async function indexWrites(db: Database): Promise<void> {
  await sql`alter table events add column is_write integer not null default 0`.execute(db);
  await sql`alter table events add column other_act text`.execute(db);
  await sql`drop index events_by_act`.execute(db);
  await sql`create index events_by_act on events (act, started_at) where act is not null`.execute(db);
  await sql`create index events_by_other_act on events (other_act) where other_act is not null`.execute(db);
  await sql`create index writes_by_time on events (agent, started_at, trace_id, span_id) where is_write = 1`.execute(
    db,
  );
}

async function summarizeTraces(db: Database): Promise<void> {
  await db.schema
    .createTable('traces')
    .addColumn('id', 'text', (c) => c.notNull())
    .addColumn('agent', 'text', (c) => c.notNull())
    .addColumn('started_at', 'bigint', (c) => c.notNull())
    .addColumn('last_at', 'bigint', (c) => c.notNull())
    .addColumn('events', 'integer', (c) => c.notNull())
    .addColumn('unfinished', 'integer', (c) => c.notNull())
    .addColumn('sensitivity', 'integer', (c) => c.notNull())
    .addColumn('work_id', 'text')
    .addColumn('second_work_id', 'text')
    .addColumn('is_whole', 'integer', (c) => c.notNull())
    .addPrimaryKeyConstraint('traces_key', ['id', 'agent'])
    .execute();
  await sql`
    insert into traces (id, agent, started_at, last_at, events, unfinished, sensitivity, is_whole)
    select trace_id, agent, min(started_at), max(started_at), count(*), sum(unfinished), max(sensitivity), 0
    from events group by trace_id, agent`.execute(db);
  await sql`create index traces_by_time on traces (started_at, id)`.execute(db);
  await sql`create index long_traces on traces (last_at) where last_at - started_at > 600000`.execute(db);
}

/** What only the bodies can tell: which events are writes, each trace's job, and whether it has a gap. */
async function fillFromEvents(db: Database): Promise<void> {
  for (let after = ''; ;) {
    const { rows: page } = await sql<{ id: string }>`
      select distinct id from traces where id > ${after} order by id limit ${PAGE_TRACES}`.execute(db);
    const last = page.at(-1)?.id;
    if (last === undefined) return;
    const { rows } = await sql<{ trace_id: string; body: string }>`
      select trace_id, body from events where trace_id > ${after} and trace_id <= ${last}`.execute(db);
    const traces = new Map(page.map(({ id }): [string, TraceEvent[]] => [id, []]));
    for (const { trace_id, body } of rows) traces.get(trace_id)?.push(TraceEvent.parse(JSON.parse(body)));

    for (const [id, trace] of traces) {
      const job = trace.find(({ work_id }) => work_id !== undefined);
      await sql`
        update traces set work_id = ${job?.work_id ?? null}, is_whole = ${gapsOf(trace).length === 0 ? 1 : 0}
        where id = ${id}`.execute(db);
      for (const write of trace.filter(isSentWrite)) {
        await sql`
          update events set is_write = 1, act = ${actsOf(write, job)[0] ?? null}
          where trace_id = ${id} and span_id = ${write.span_id}`.execute(db);
      }
    }
    after = last;
  }
}

async function indexKeptWrites(db: Database): Promise<void> {
  await sql`alter table kept_writes add column act text`.execute(db);
  await sql`create index kept_writes_by_act on kept_writes (act)`.execute(db);
  const { rows } = await sql<{ incident_id: string; body: string }>`
    select incident_id, body from kept_writes`.execute(db);
  for (const { incident_id, body } of rows) {
    const write = TraceEvent.parse(JSON.parse(body));
    await sql`
      update kept_writes set act = ${actsOf(write)[0] ?? null}
      where incident_id = ${incident_id} and trace_id = ${write.trace_id} and span_id = ${write.span_id}`.execute(
      db,
    );
  }
}

/** Gives each trace of a bundle a row. Joined again in the order of their ids, they are the same bytes. */
async function splitEvidence(db: Database): Promise<void> {
  await sql`alter table evidence rename to whole_evidence`.execute(db);
  await db.schema
    .createTable('evidence')
    .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'))
    .addColumn('agent', 'text', (c) => c.notNull())
    .addColumn('trace_id', 'text', (c) => c.notNull().defaultTo(''))
    .addColumn('take', 'integer', (c) => c.notNull().defaultTo(1))
    .addColumn('progress', 'integer', (c) => c.notNull().defaultTo(0))
    .addColumn('hash', 'text', (c) => c.notNull())
    .addColumn('bundle', 'text', (c) => c.notNull())
    .addPrimaryKeyConstraint('evidence_parts_key', ['incident_id', 'trace_id', 'agent', 'take'])
    .execute();

  const { rows: bundles } = await sql<{ incident_id: string; agent: string; hash: string }>`
    select incident_id, agent, hash from whole_evidence`.execute(db);
  for (const { incident_id, agent, hash } of bundles) {
    const add = (traceId: string, text: string, textHash: string): Promise<unknown> =>
      sql`
        insert into evidence (incident_id, agent, trace_id, bundle, hash)
        values (${incident_id}, ${agent}, ${traceId}, ${text}, ${textHash})`.execute(db);
    const { rows } = await sql<{ bundle: string }>`
      select bundle from whole_evidence where incident_id = ${incident_id} and agent = ${agent}`.execute(db);
    const text = rows[0]?.bundle ?? '';
    const bundle = sha256(text) === hash ? jsonOrText(text) : undefined;
    // One that was altered stays as it is, and still fails its hash.
    if (!isRecord(bundle) || !Array.isArray(bundle.traces)) {
      await add('', text, hash);
      continue;
    }
    await add('', JSON.stringify({ ...bundle, traces: [] }), hash);
    for (const trace of bundle.traces) {
      const part = JSON.stringify(trace);
      await add(TraceEvent.parse(trace[0]).trace_id, part, sha256(part));
    }
  }
  await sql`drop table whole_evidence`.execute(db);
}
