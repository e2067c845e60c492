import type { Migration } from 'kysely';

export const halts: Migration = {
  async up(db) {
    await db.schema
      .createTable('agents')
      .addColumn('name', 'text', (c) => c.primaryKey())
      .addColumn('epoch', 'integer', (c) => c.notNull())
      .execute();

    await db.schema
      .createTable('halts')
      .addColumn('agent', 'text', (c) => c.notNull().references('agents.name'))
      .addColumn('holder', 'text', (c) => c.notNull())
      .addColumn('scope', 'text', (c) => c.notNull())
      .addColumn('epoch', 'integer', (c) => c.notNull())
      .addColumn('placed_at', 'bigint', (c) => c.notNull())
      .addPrimaryKeyConstraint('halts_key', ['agent', 'holder'])
      .execute();

    await db.schema
      .createTable('replicas')
      .addColumn('agent', 'text', (c) => c.notNull().references('agents.name'))
      .addColumn('name', 'text', (c) => c.notNull())
      .addColumn('epoch', 'integer')
      .addColumn('lease_until', 'bigint', (c) => c.notNull())
      .addColumn('mode', 'text', (c) => c.notNull())
      .addColumn('when_unreachable', 'text', (c) => c.notNull())
      .addColumn('writes_in_flight', 'integer', (c) => c.notNull())
      .addColumn('prompt_version', 'text')
      .addColumn('release', 'text')
      .addColumn('left_at', 'bigint')
      .addPrimaryKeyConstraint('replicas_key', ['agent', 'name'])
      .execute();
  },
};
