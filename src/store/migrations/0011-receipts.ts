import { type Migration, sql } from 'kysely';

export const receipts: Migration = {
  async up(db) {
    for (const time of ['since', 'until', 'superseded_at', 'running_until'])
      await db.schema.alterTable('purges').addColumn(time, 'bigint').execute();

    const stores = db.schema.alterTable('purge_stores');
    for (const time of ['read_at', 'emptied_at', 'due_at']) await stores.addColumn(time, 'bigint').execute();
    for (const count of ['outside', 'later']) await stores.addColumn(count, 'integer').execute();
    for (const text of ['uncovered', 'unsearched', 'basis']) await stores.addColumn(text, 'text').execute();

    // A store had its last turn at some time after the request, so a receipt never seems fresher than it is.
    const requestedAt = sql`(select requested_at from purges where purges.id = purge_stores.purge_id)`;
    await sql`update purge_stores set emptied_at = ${requestedAt}, read_at = ${requestedAt}
      where state in ('gone', 'nothing-matched')`.execute(db);
  },
};
