// The claims that a person has to look at.
import { type RawBuilder, sql } from 'kysely';
import type { Claim } from '../policy/claim-rule.ts';
import { UNIT_MS } from '../time.ts';
import type { Store } from './database.ts';
import type { LeaseStore } from './leases.ts';

/** After this, a write of which its replica has said nothing is no longer taken to be under way. */
const LONGEST_WRITE_MS = 15 * UNIT_MS.m;
/** The lane counts them for an agent's status, and may read only so many rows. */
const MAX_COUNTED = 1000;
/** Random ids share no prefix, but those that a caller gives a gateway may. */
const MAX_TRACES = 20;

/** The write may be running now, so nobody can know yet that it did not happen. */
function isUnderWay(): RawBuilder<boolean> {
  return sql`(
    state = 'sent' and claimed_at > ${Date.now() - LONGEST_WRITE_MS} and not exists (
      select 1 from replicas
      where replicas.agent = claims.agent and name = claims.replica and ended_epoch is not null
    )
  )`;
}

function unsettledOf(agent: string): RawBuilder<Claim> {
  return sql`
    select * from claims
    where agent = ${agent} and state in ('sent', 'unknown') and identity is not null
      and expires_at > ${Date.now()} and not ${isUnderWay()}`;
}

export async function underWayAmong(leases: LeaseStore, ids: readonly string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const rows = await leases
    .selectFrom('claims')
    .select('id')
    .where('id', 'in', ids)
    .where(isUnderWay())
    .execute();
  return rows.map(({ id }) => id);
}

/** An agent's `once` writes of which nobody knows whether they happened, oldest first. */
export async function readUnsettled(leases: LeaseStore, agent: string, most: number): Promise<Claim[]> {
  return (await sql<Claim>`${unsettledOf(agent)} order by claimed_at limit ${most}`.execute(leases)).rows;
}

export async function countUnsettled(leases: LeaseStore, agent: string): Promise<number> {
  const { rows } = await sql<{ count: number }>`
    select count(*) as count from (${unsettledOf(agent)} limit ${MAX_COUNTED}) as some_of_them`.execute(
    leases,
  );
  return rows[0]?.count ?? 0;
}

/** An agent's writes that a rule which is only observed would have refused, newest first. */
export function readObserved(leases: LeaseStore, agent: string, most: number): Promise<Claim[]> {
  return leases
    .selectFrom('claims')
    .selectAll()
    .where('agent', '=', agent)
    .where('would_refuse', 'is not', null)
    .where('expires_at', '>', Date.now())
    .orderBy('claimed_at', 'desc')
    .limit(most)
    .execute();
}

/** The claims whose ids begin with these hex digits. Two show that the digits are too few. */
export function claimsBeginning(leases: LeaseStore, digits: string): Promise<Claim[]> {
  return leases
    .selectFrom('claims')
    .selectAll()
    .where((eb) => eb.between('id', digits, `${digits}g`))
    .where('expires_at', '>', Date.now())
    .limit(2)
    .execute();
}

/** Whether a write of this tool that was let through since then has yet to report its end. */
export async function isAnySent(
  leases: LeaseStore,
  agent: string,
  tool: string,
  since: number,
): Promise<boolean> {
  const { rows } = await sql`
    select 1 from claims
    where agent = ${agent} and state in ('sent', 'unknown') and claimed_at > ${since} and tool = ${tool} and state = 'sent'
    limit 1`.execute(leases);
  return rows.length > 0;
}

/** The ids of an agent's stored traces that begin with these hex digits. */
export async function tracesBeginning(store: Store, agent: string, digits: string): Promise<string[]> {
  const rows = await store
    .selectFrom('traces')
    .select('id')
    .where((eb) => eb.between('id', digits, `${digits}g`))
    .where('agent', '=', agent)
    .limit(MAX_TRACES)
    .execute();
  return rows.map(({ id }) => id);
}
