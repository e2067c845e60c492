// The claims that a decision reads and writes. They are kept with the leases, since a healthy agent's write waits for them.
import { inBatches } from '../batches.ts';
import { type Claim, UNUSED, type Usage } from '../policy/claim-rule.ts';
import { connectionOf, rethrowNoted, runPlain, transact } from './connection.ts';
import type { LeaseStore, LeaseWriting } from './leases.ts';
import { type AdvisoryLock, advisoryLock } from './postgres.ts';

/** The columns that change once a claim has been made. */
const SETTLED = ['state', 'counts', 'expires_at', 'settled_by', 'refused_try'] as const;
const COLUMNS = [
  ...SETTLED,
  ...(['id', 'agent', 'tool', 'replica', 'identity', 'honoured_key', 'trace', 'subjects'] as const),
  ...(['amount', 'would_refuse', 'claimed_at', 'needed_until'] as const),
];
const INSERT = `insert into claims (${COLUMNS.join(', ')}) values`;
const ROW = `(${placesFor(COLUMNS)})`;
const ON_CONFLICT = `on conflict (id, agent) do update set ${SETTLED.map((name) => `${name} = excluded.${name}`).join(', ')}`;

/** Runs `change` as one transaction, with no other change to these agents' claims in between. */
export function writeClaims<T>(
  leases: LeaseStore,
  agents: readonly string[],
  change: (tx: LeaseWriting) => Promise<T>,
): Promise<T> {
  return transact(leases, locksOf(agents), change);
}

function locksOf(agents: readonly string[]): AdvisoryLock[] {
  return [...new Set(agents)].toSorted().map((agent) => advisoryLock(`claims of ${agent}`));
}

/** What a decision looks up. */
export interface Sought {
  ids: readonly string[];
  identities: readonly string[];
}

/**
 * Puts claims in one round trip to PostgreSQL, if under the lock `findClaims` would give exactly `known`. It says
 * whether it did.
 */
export async function putClaimsIfKnown(
  leases: LeaseStore,
  agents: readonly string[],
  { ids, identities }: Sought,
  known: readonly Claim[],
  changed: readonly Claim[],
): Promise<boolean> {
  const locks = locksOf(agents).map(({ name }) => name);
  const shared = known.flatMap(({ identity, honoured_key }) => (honoured_key && identity) || []);
  const text = 'select put_claims_if_known($1, $2, $3, $4, $5) as is_put';
  const values = [locks, ids, [...identities, ...shared], JSON.stringify(known), JSON.stringify(changed)];
  const rows = await connectionOf(leases)
    .runPrepared?.('firebreak_put_claims', text, values)
    .catch((error: unknown) => rethrowNoted(leases, error));
  return rows?.[0]?.is_put === true;
}

/** An agent's claims that have one of these ids or identities, or share an identity with one that has such an id. */
export async function findClaims(
  leases: LeaseStore,
  agent: string,
  ids: readonly string[],
  identities: readonly string[] = [],
): Promise<Claim[]> {
  const rows = await runPlain<Claim>(
    leases,
    `select * from claims where id in (${placesFor(ids)})
    union all
    select * from claims where identity in (${placesFor(identities)})
    union all
    select others.* from claims as own join claims as others on others.identity = own.identity
    where own.id in (${placesFor(ids)}) and own.honoured_key is not null`,
    [...ids, ...identities, ...ids],
  );
  return [
    ...new Map(rows.filter((claim) => claim.agent === agent).map((claim) => [claim.id, claim])).values(),
  ];
}

export async function putClaims(tx: LeaseWriting, claims: readonly Claim[]): Promise<void> {
  for (const batch of inBatches(claims)) {
    const values: unknown[] = [];
    for (const claim of batch) for (const column of COLUMNS) values.push(claim[column]);
    await runPlain(tx, `${INSERT} ${batch.map(() => ROW).join()} ${ON_CONFLICT}`, values);
  }
}

export async function readUsage(
  leases: LeaseStore,
  agent: string,
  tool: string,
  since: number,
): Promise<Usage> {
  const [usage] = await runPlain<Usage>(
    leases,
    `select count(*) as calls, coalesce(sum(amount), 0) as sum from claims
    where agent = ? and tool = ? and claimed_at > ? and counts = 1`,
    [agent, tool, since],
  );
  return usage ?? UNUSED;
}

/** PostgreSQL takes no empty list. */
function placesFor(values: readonly unknown[]): string {
  return values.map(() => '?').join() || 'null';
}
