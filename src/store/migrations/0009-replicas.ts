import { type Kysely, type Migration, sql } from 'kysely';

/** A released server did not note a lease's length, and gave none longer than this. */
const LONGEST_LEASE_MS = 60_000;

export const replicas: Migration = {
  async up(db) {
    await addColumns(db, 'agents', { beat: 'bigint' }, { captured_since: 'bigint' });
    await keepOneHaltForEachKind(db);
    await addColumns(
      db,
      'replicas',
      {
        joined_beat: 'bigint',
        joined_epoch: 'integer',
        joined_at: 'bigint',
        heard_beat: 'bigint',
        lease_ms: 'integer',
        reports_capture: 'integer',
        delivered_until: 'bigint',
        lost_events: 'bigint',
      },
      {
        prompt_versions: 'text',
        pid_space: 'text',
        pid: 'integer',
        ended_epoch: 'integer',
        gone: 'text',
        gone_at: 'bigint',
        stated_by: 'text',
        reason_id: 'text',
        key_id: 'text',
        halted_since: 'bigint',
        halted_until: 'bigint',
      },
    );
    await db.schema
      .alterTable('replicas')
      .addColumn('losses', 'text', (c) => c.notNull().defaultTo('[]'))
      .execute();
    await carryReplicasOver(db);
    await db.schema
      .createIndex('replicas_leased')
      .on('replicas')
      .column('agent')
      .where(sql.ref('ended_epoch'), 'is', null)
      .execute();
  },
};

type Columns = Record<string, 'text' | 'integer' | 'bigint'>;

async function addColumns(
  db: Kysely<unknown>,
  table: string,
  zeroed: Columns,
  empty: Columns,
): Promise<void> {
  const altering = db.schema.alterTable(table);
  for (const [name, type] of Object.entries(zeroed))
    await altering.addColumn(name, type, (c) => c.notNull().defaultTo(0)).execute();
  for (const [name, type] of Object.entries(empty)) await altering.addColumn(name, type).execute();
}

/** SQLite cannot change a table's key, so the table is made anew. */
async function keepOneHaltForEachKind(db: Kysely<unknown>): Promise<void> {
  await db.schema.alterTable('halts').renameTo('halts_before').execute();
  await db.schema
    .createTable('halts')
    .addColumn('agent', 'text', (c) => c.notNull().references('agents.name'))
    .addColumn('holder', 'text', (c) => c.notNull())
    .addColumn('kind', 'text', (c) => c.notNull())
    .addColumn('scope', 'text', (c) => c.notNull())
    .addColumn('epoch', 'integer', (c) => c.notNull())
    .addColumn('placed_at', 'bigint', (c) => c.notNull())
    .addPrimaryKeyConstraint('halts_by_kind', ['agent', 'holder', 'kind'])
    .execute();
  await sql`
    insert into halts (agent, holder, kind, scope, epoch, placed_at)
    select agent, holder, case scope when '"all"' then 'all' when '"writes"' then 'writes' else 'tools' end,
      scope, epoch, placed_at
    from halts_before`.execute(db);
  await db.schema.dropTable('halts_before').execute();
}

/** A lease that may still be held is watched until it lapses. An older one ended under the halts placed before it. */
async function carryReplicasOver(db: Kysely<unknown>): Promise<void> {
  await sql`
    update replicas
    set lease_ms = ${sql.lit(LONGEST_LEASE_MS)}, delivered_until = lease_until - ${sql.lit(LONGEST_LEASE_MS)}`.execute(
    db,
  );
  await sql`
    update replicas
    set ended_epoch = (
      select coalesce(max(epoch), 0) from halts where agent = replicas.agent and placed_at <= replicas.lease_until
    )
    where left_at is not null or lease_until < ${Date.now() - LONGEST_LEASE_MS}`.execute(db);
}
