import type { Migration } from 'kysely';

export const lane: Migration = {
  async up(db) {
    await db.schema.dropTable('write_lock').ifExists().execute();
    await db.schema
      .createTable('audit_outbox')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('at', 'bigint', (c) => c.notNull())
      .addColumn('actor', 'text', (c) => c.notNull())
      .addColumn('action', 'text', (c) => c.notNull())
      .addColumn('object', 'text', (c) => c.notNull())
      .addColumn('outcome', 'text', (c) => c.notNull())
      .execute();
  },
};
