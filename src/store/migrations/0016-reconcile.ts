import { type Migration, sql } from 'kysely';

/** What the services' own records say of an incident's writes, and the reversals of those writes. */
export const reconcile: Migration = {
  async up(db) {
    await db.schema
      .createTable('reconciliations')
      .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'))
      .addColumn('tool', 'text', (c) => c.notNull())
      .addColumn('take', 'bigint', (c) => c.notNull())
      .addColumn('digest', 'text', (c) => c.notNull())
      .addColumn('source', 'text', (c) => c.notNull())
      .addColumn('since', 'bigint', (c) => c.notNull())
      .addColumn('until', 'bigint', (c) => c.notNull())
      .addColumn('read_at', 'bigint', (c) => c.notNull())
      .addColumn('records', 'integer', (c) => c.notNull())
      .addColumn('problems', 'text', (c) => c.notNull())
      .addPrimaryKeyConstraint('reconciliations_key', ['incident_id', 'tool'])
      .execute();

    await db.schema
      .createTable('findings')
      .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'))
      .addColumn('tool', 'text', (c) => c.notNull())
      .addColumn('take', 'bigint', (c) => c.notNull())
      .addColumn('span', 'text', (c) => c.notNull())
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('finding', 'text', (c) => c.notNull())
      .addColumn('repeat', 'text')
      .addColumn('first', 'text')
      .addColumn('is_new_repeat', 'integer', (c) => c.notNull())
      .addColumn('body', 'text')
      .addPrimaryKeyConstraint('findings_key', ['incident_id', 'tool', 'take', 'span'])
      .execute();
    await sql`create index unseen_writes on findings (incident_id, tool, take, span) where finding = 'unseen'`.execute(
      db,
    );
    await sql`create index new_repeats on findings (incident_id, tool, take) where is_new_repeat = 1`.execute(
      db,
    );

    await db.schema
      .createTable('reversals')
      .addColumn('target', 'text', (c) => c.primaryKey())
      .addColumn('run', 'text', (c) => c.notNull())
      .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'))
      .addColumn('tool', 'text', (c) => c.notNull())
      .addColumn('span', 'text', (c) => c.notNull())
      .addColumn('keeps', 'text')
      .addColumn('approved_by', 'text', (c) => c.notNull())
      .addColumn('state', 'text', (c) => c.notNull())
      .addColumn('attempts', 'integer', (c) => c.notNull().defaultTo(0))
      .addColumn('claimed_at', 'bigint')
      .addColumn('host', 'text')
      .addColumn('worker_pid', 'integer')
      .addColumn('pid', 'integer')
      .addColumn('outcome', 'text')
      .addColumn('ended_at', 'bigint')
      .addColumn('cause', 'text')
      .addColumn('proof', 'text')
      .addColumn('proof_at', 'bigint')
      .execute();
    await sql`create index reversals_by_state on reversals (state, run)`.execute(db);
    await sql`create index reversals_by_incident on reversals (incident_id)`.execute(db);
    await sql`create index reversals_by_time on reversals (tool, claimed_at)`.execute(db);
    await sql`create index dispositions_by_effect on dispositions (effect_id)`.execute(db);
  },
};
