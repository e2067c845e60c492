import type { Migration } from 'kysely';

export const traces: Migration = {
  async up(db) {
    await db.schema
      .createTable('events')
      .addColumn('trace_id', 'text', (c) => c.notNull())
      .addColumn('span_id', 'text', (c) => c.notNull())
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('started_at', 'bigint', (c) => c.notNull())
      .addColumn('unfinished', 'integer', (c) => c.notNull())
      .addColumn('act', 'text')
      .addColumn('sensitivity', 'integer', (c) => c.notNull().defaultTo(3))
      .addColumn('body', 'text', (c) => c.notNull())
      .addPrimaryKeyConstraint('events_key', ['trace_id', 'span_id'])
      .execute();
    await db.schema.createIndex('events_by_time').on('events').column('started_at').execute();
    await db.schema
      .createIndex('events_by_act')
      .on('events')
      .column('act')
      .where('act', 'is not', null)
      .execute();
  },
};
