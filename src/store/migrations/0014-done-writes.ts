import { type Migration, sql } from 'kysely';

export const doneWrites: Migration = {
  async up(db) {
    await sql`alter table events add column done_tool text`.execute(db);
    await sql`create index done_writes on events (agent, done_tool, started_at) where done_tool is not null`.execute(
      db,
    );
    await sql`create index purged_writes on purged_traces (agent, started_at) where has_writes = 1`.execute(
      db,
    );
  },
};
