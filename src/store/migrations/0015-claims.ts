import { type Migration, sql } from 'kysely';

export const claims: Migration = {
  async up(db) {
    await sql`
      create table claims (
        id text not null,
        agent text not null,
        tool text not null,
        replica text not null,
        state text not null,
        identity text,
        honoured_key text,
        trace text,
        subjects text,
        counts integer not null,
        amount double precision not null,
        would_refuse text,
        claimed_at bigint not null,
        needed_until bigint not null,
        expires_at bigint not null,
        settled_by text,
        primary key (id, agent)
      )`.execute(db);
    for (const index of [
      'claims_by_identity on claims (identity) where identity is not null',
      'claims_by_expiry on claims (expires_at)',
      'claims_counted on claims (agent, tool, claimed_at, amount, counts) where counts = 1',
      "claims_unsettled on claims (agent, claimed_at) where state in ('sent', 'unknown')",
      'claims_observed on claims (agent, claimed_at) where would_refuse is not null',
    ])
      await sql`create index ${sql.raw(index)}`.execute(db);

    await sql`
      create table trips (
        agent text not null,
        tool text not null,
        tripped_at bigint not null,
        is_halted integer not null,
        incidents text,
        primary key (agent, tool)
      )`.execute(db);
    await sql`alter table replicas add column unnamed_calls bigint not null default 0`.execute(db);
  },
};
