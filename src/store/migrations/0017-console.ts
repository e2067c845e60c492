import type { Migration } from 'kysely';

export const forConsole: Migration = {
  async up(db) {
    await db.schema.alterTable('sessions').addColumn('groups', 'text').execute();
    await db.schema.alterTable('attempts').addColumn('output_id', 'text').execute();
    await db.schema
      .createTable('switch_retries')
      .addColumn('agent', 'text', (c) => c.notNull())
      .addColumn('holder', 'text', (c) => c.notNull())
      .addColumn('asked_at', 'bigint', (c) => c.notNull())
      .addColumn('failure', 'text')
      .addPrimaryKeyConstraint('switch_retries_key', ['agent', 'holder'])
      .execute();
    await db.schema
      .createTable('nights')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('published_at', 'bigint', (c) => c.notNull())
      .addColumn('published_by', 'text', (c) => c.notNull())
      .addColumn('verdict', 'text', (c) => c.notNull())
      .addColumn('findings', 'integer', (c) => c.notNull())
      .addColumn('body', 'text', (c) => c.notNull())
      .execute();
  },
};
