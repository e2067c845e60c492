// The claims that a decision reads and writes. They are kept with the leases, since a healthy agent's write waits for them.
import { sql } from 'kysely';
import { inBatches } from '../batches.ts';
import type { Claim, Usage } from '../policy/claim-rule.ts';
import { transact } from './connection.ts';
import type { LeaseStore, LeaseWriting } from './leases.ts';
import { advisoryLock } from './postgres.ts';

/** The columns that change once a claim has been made. */
const SETTLED = ['state', 'counts', 'expires_at', 'settled_by'] as const;
const COLUMNS = [
  ...SETTLED,
  ...(['id', 'agent', 'tool', 'replica', 'identity', 'honoured_key', 'trace', 'subjects'] as const),
  ...(['amount', 'would_refuse', 'claimed_at', 'needed_until'] as const),
];
// Written out once, since the query builder would take longer than the insert.
const NAMES = sql.raw(COLUMNS.join(', '));
const ON_CONFLICT = sql.raw(
  `on conflict (id, agent) do update set ${SETTLED.map((name) => `${name} = excluded.${name}`).join(', ')}`,
);

/** Runs `change` as one transaction, with no other change to these agents' claims in between. */
export function writeClaims<T>(
  leases: LeaseStore,
  agents: readonly string[],
  change: (tx: LeaseWriting) => Promise<T>,
): Promise<T> {
  const locks = [...new Set(agents)].toSorted().map((agent) => advisoryLock(`claims of ${agent}`));
  return transact(leases, locks, change);
}

/** An agent's claims that have one of these ids or identities, or share an identity with one that has such an id. */
export async function findClaims(
  leases: LeaseStore,
  agent: string,
  ids: readonly string[],
  identities: readonly string[] = [],
): Promise<Claim[]> {
  const [anyId, anyIdentity] = [ids, identities].map((list) => sql.join(list.length > 0 ? list : ['']));
  const { rows } = await sql<Claim>`
    select * from claims where id in (${anyId})
    union all
    select * from claims where identity in (${anyIdentity})
    union all
    select others.* from claims as own join claims as others on others.identity = own.identity
    where own.id in (${anyId}) and own.honoured_key is not null`.execute(leases);
  return [
    ...new Map(rows.filter((claim) => claim.agent === agent).map((claim) => [claim.id, claim])).values(),
  ];
}

export async function putClaims(tx: LeaseWriting, claims: readonly Claim[]): Promise<void> {
  for (const batch of inBatches(claims)) {
    const rows = batch.map((claim) => sql`(${sql.join(COLUMNS.map((column) => claim[column]))})`);
    await sql`insert into claims (${NAMES}) values ${sql.join(rows)} ${ON_CONFLICT}`.execute(tx);
  }
}

export async function readUsage(
  leases: LeaseStore,
  agent: string,
  tool: string,
  since: number,
): Promise<Usage> {
  const { rows } = await sql<Usage>`
    select count(*) as calls, coalesce(sum(amount), 0) as sum from claims
    where agent = ${agent} and tool = ${tool} and claimed_at > ${since} and counts = 1`.execute(leases);
  return rows[0] ?? { calls: 0, sum: 0 };
}
