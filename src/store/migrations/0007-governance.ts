import type { Migration } from 'kysely';

export const governance: Migration = {
  async up(db) {
    await db.schema
      .createTable('tombstones')
      .addColumn('mark', 'text', (c) => c.notNull())
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('since', 'bigint', (c) => c.notNull())
      .addColumn('until', 'bigint', (c) => c.notNull())
      .addPrimaryKeyConstraint('tombstones_key', ['mark', 'agent', 'since', 'until'])
      .execute();

    await db.schema
      .createTable('holds')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('owner', 'text', (c) => c.notNull())
      .addColumn('reason_id', 'text', (c) => c.notNull())
      .addColumn('scope', 'text')
      .addColumn('placed_by', 'text', (c) => c.notNull())
      .addColumn('placed_at', 'bigint', (c) => c.notNull())
      .addColumn('released_by', 'text')
      .addColumn('released_at', 'bigint')
      .execute();

    await db.schema
      .createTable('purges')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('incident_id', 'text')
      .addColumn('step_id', 'text')
      .addColumn('requested_by', 'text', (c) => c.notNull())
      .addColumn('purpose', 'text', (c) => c.notNull())
      .addColumn('requested_at', 'bigint', (c) => c.notNull())
      .addColumn('selector', 'text')
      .addColumn('out_of_reach', 'text', (c) => c.notNull())
      .addColumn('withdrawn_cases', 'text', (c) => c.notNull())
      .addColumn('passed_at', 'bigint')
      .addColumn('due_at', 'bigint')
      .execute();

    await db.schema
      .createTable('purge_stores')
      .addColumn('purge_id', 'text', (c) => c.notNull().references('purges.id'))
      .addColumn('name', 'text', (c) => c.notNull())
      .addColumn('position', 'integer', (c) => c.notNull())
      .addColumn('state', 'text', (c) => c.notNull())
      .addColumn('found', 'integer')
      .addColumn('remaining', 'integer')
      .addColumn('detail', 'text', (c) => c.notNull())
      .addColumn('deletes', 'integer', (c) => c.notNull())
      .addColumn('deleted_at', 'bigint')
      .addColumn('accepted_by', 'text')
      .addColumn('acceptance_id', 'text')
      .addPrimaryKeyConstraint('purge_stores_key', ['purge_id', 'name'])
      .execute();

    await db.schema
      .createTable('kept_writes')
      .addColumn('incident_id', 'text', (c) => c.notNull().references('incidents.id'))
      .addColumn('trace_id', 'text', (c) => c.notNull())
      .addColumn('span_id', 'text', (c) => c.notNull())
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('body', 'text', (c) => c.notNull())
      .addColumn('has_gap', 'integer', (c) => c.notNull())
      .addPrimaryKeyConstraint('kept_writes_key', ['incident_id', 'trace_id', 'span_id'])
      .execute();

    await db.schema
      .createTable('backups')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('host', 'text', (c) => c.notNull())
      .addColumn('path', 'text', (c) => c.notNull())
      .addColumn('taken_at', 'bigint', (c) => c.notNull())
      .execute();
  },
};
