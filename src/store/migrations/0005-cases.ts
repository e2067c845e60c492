import type { Migration } from 'kysely';

export const cases: Migration = {
  async up(db) {
    await db.schema
      .createTable('cases')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('state', 'text', (c) => c.notNull())
      .addColumn('body', 'text')
      .addColumn('created_at', 'bigint', (c) => c.notNull())
      .addColumn('decided_by', 'text')
      .addColumn('decided_at', 'bigint')
      .execute();
    await db.schema
      .createTable('case_links')
      .addColumn('link', 'text', (c) => c.notNull())
      .addColumn('case_id', 'text', (c) => c.notNull().references('cases.id'))
      .addPrimaryKeyConstraint('case_links_key', ['link', 'case_id'])
      .execute();
    await db.schema.createIndex('case_links_by_case').on('case_links').column('case_id').execute();
  },
};
