import { type Migration, PostgresAdapter, sql } from 'kysely';

export const quickClaims: Migration = {
  async up(db) {
    await sql`
      create table usage_bounds (
        agent text not null,
        tool text not null,
        per_ms bigint not null,
        since bigint not null,
        calls bigint not null,
        sum double precision not null,
        primary key (agent, tool, per_ms)
      )`.execute(db);
    await sql`alter table claims add column refused_try text`.execute(db);
    if (db.getExecutor().adapter instanceof PostgresAdapter) await PUT_CLAIMS_IF_KNOWN.execute(db);
  },
};

/**
 * What `putClaimsIfKnown` calls. Only inside a function can one request take a lock and then read what was committed
 * before it was granted, and that only under `read committed`. Its plans are made once for each connection, perhaps
 * while the table is empty, so they are told to use the indexes. A lock is taken by an assignment, since `perform` is slower.
 */
const PUT_CLAIMS_IF_KNOWN = sql`
  create function put_claims_if_known(locks text[], ids text[], identities text[], known json, changed json)
  returns boolean language plpgsql
  set lock_timeout = '20s'
  set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
  as $$
  declare
    lock text;
    is_taken boolean;
    stored claims[];
    guessed claims[];
  begin
    if current_setting('transaction_isolation') <> 'read committed' then return false; end if;
    foreach lock in array locks loop
      is_taken := pg_advisory_xact_lock(hashtextextended(lock, 0)) is not null;
    end loop;

    select
      array(select claims from claims where id = any(ids)
        union all select claims from claims where identity = any(identities)),
      array(select json_populate_recordset(null::claims, known))
    into stored, guessed;
    if not (stored <@ guessed and stored @> guessed) then return false; end if;

    insert into claims select * from json_populate_recordset(null::claims, changed)
    on conflict (id, agent) do update set
      state = excluded.state, counts = excluded.counts,
      expires_at = excluded.expires_at, settled_by = excluded.settled_by, refused_try = excluded.refused_try;
    return true;
  end $$`;
