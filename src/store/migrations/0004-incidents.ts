import type { CreateTableBuilder, Migration } from 'kysely';

export const incidents: Migration = {
  async up(db) {
    const partOfIncident = (table: string): CreateTableBuilder<string, 'incident_id'> =>
      db.schema
        .createTable(table)
        .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'));

    await db.schema
      .createTable('incidents')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('state', 'text', (c) => c.notNull())
      .addColumn('runbook_name', 'text', (c) => c.notNull())
      .addColumn('runbook', 'text', (c) => c.notNull())
      .addColumn('inputs_id', 'text', (c) => c.notNull())
      .addColumn('join_key', 'text', (c) => c.unique())
      .addColumn('started_by', 'text', (c) => c.notNull())
      .addColumn('window_start', 'bigint', (c) => c.notNull())
      .addColumn('window_end', 'bigint')
      .addColumn('opened_at', 'bigint', (c) => c.notNull())
      .addColumn('ended_at', 'bigint')
      .addColumn('revision', 'integer', (c) => c.notNull())
      .addColumn('revision_seen', 'integer', (c) => c.notNull())
      .execute();

    await partOfIncident('alerts')
      .addColumn('episode', 'text', (c) => c.primaryKey())
      .addColumn('labels_id', 'text', (c) => c.notNull())
      .addColumn('received_at', 'bigint', (c) => c.notNull())
      .execute();

    await db.schema.createIndex('alerts_by_incident').on('alerts').column('incident_id').execute();

    await partOfIncident('steps')
      .addColumn('id', 'text', (c) => c.notNull())
      .addColumn('owner', 'text', (c) => c.notNull())
      .addColumn('state', 'text', (c) => c.notNull())
      .addColumn('turn', 'integer', (c) => c.notNull())
      .addColumn('waiting_for', 'text')
      .addColumn('check_at', 'bigint')
      .addColumn('asked_at', 'bigint')
      .addColumn('acked_by', 'text')
      .addColumn('escalate_at', 'bigint')
      .addColumn('escalated_to', 'text')
      .addColumn('plan_id', 'text')
      .addColumn('approved_by', 'text')
      .addColumn('proof', 'text')
      .addColumn('started_at', 'bigint')
      .addColumn('ended_at', 'bigint')
      .addPrimaryKeyConstraint('steps_key', ['incident_id', 'id'])
      .execute();

    await partOfIncident('attempts')
      .addColumn('step_id', 'text', (c) => c.notNull())
      .addColumn('number', 'integer', (c) => c.notNull())
      .addColumn('claimed_at', 'bigint', (c) => c.notNull())
      .addColumn('host', 'text', (c) => c.notNull())
      .addColumn('worker_pid', 'integer', (c) => c.notNull())
      .addColumn('pid', 'integer')
      .addColumn('outcome', 'text')
      .addColumn('ended_at', 'bigint')
      .addPrimaryKeyConstraint('attempts_key', ['incident_id', 'step_id', 'number'])
      .execute();

    await partOfIncident('timeline')
      .addColumn('seq', 'integer', (c) => c.notNull())
      .addColumn('at', 'bigint', (c) => c.notNull())
      .addColumn('step_id', 'text')
      .addColumn('actor', 'text')
      .addColumn('kind', 'text', (c) => c.notNull())
      .addColumn('detail', 'text')
      .addColumn('note_id', 'text')
      .addPrimaryKeyConstraint('timeline_key', ['incident_id', 'seq'])
      .execute();

    await partOfIncident('notices')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('step_id', 'text', (c) => c.notNull())
      .addColumn('team', 'text', (c) => c.notNull())
      .addColumn('connector', 'text', (c) => c.notNull())
      .addColumn('headline', 'text', (c) => c.notNull())
      .addColumn('tries', 'integer', (c) => c.notNull())
      .addColumn('due_at', 'bigint')
      .execute();
    await db.schema.createIndex('notices_by_incident').on('notices').column('incident_id').execute();

    await partOfIncident('evidence')
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('bundle', 'text', (c) => c.notNull())
      .addColumn('hash', 'text', (c) => c.notNull())
      .addPrimaryKeyConstraint('evidence_key', ['incident_id', 'agent'])
      .execute();

    await partOfIncident('dispositions')
      .addColumn('effect_id', 'text', (c) => c.notNull())
      .addColumn('disposition', 'text', (c) => c.notNull())
      .addColumn('decided_by', 'text', (c) => c.notNull())
      .addColumn('decided_at', 'bigint', (c) => c.notNull())
      .addPrimaryKeyConstraint('dispositions_key', ['incident_id', 'effect_id'])
      .execute();
  },
};
