import { type Migration, sql } from 'kysely';

/** Timers move from the store to Temporal, and one outbox holds every signal. */
export const workflows: Migration = {
  async up(db) {
    await db.schema
      .createTable('signals')
      .addColumn('id', 'text', (c) => c.primaryKey())
      .addColumn('token', 'text', (c) => c.notNull())
      .execute();
    await db.schema.alterTable('incidents').dropColumn('revision').execute();
    await db.schema.alterTable('incidents').dropColumn('revision_seen').execute();

    await db.schema.alterTable('steps').addColumn('recheck', 'text').execute();
    await sql`update steps set recheck = 'now' where check_at is not null`.execute(db);
    await db.schema.alterTable('steps').dropColumn('check_at').execute();

    await db.schema
      .alterTable('notices')
      .addColumn('is_pending', 'integer', (c) => c.notNull().defaultTo(0))
      .execute();
    await sql`update notices set is_pending = 1 where due_at is not null`.execute(db);
    await db.schema.alterTable('notices').renameColumn('due_at', 'queued_at').execute();
  },
};
