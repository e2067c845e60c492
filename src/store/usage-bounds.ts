// To add up a limit's window takes as long as the window is full. So each count is kept, and grows by every claim
// that is counted after it. Nothing is ever taken off, which makes it an upper bound: a write that fits under it fits.
import { groupBy } from '../batches.ts';
import { type Claim, usageOf } from '../policy/claim-rule.ts';
import { runPlain } from './connection.ts';
import type { UsageBoundRow } from './halt-tables.ts';
import type { LeaseWriting } from './leases.ts';

export function readBounds(tx: LeaseWriting, agent: string): Promise<UsageBoundRow[]> {
  return runPlain(tx, 'select * from usage_bounds where agent = ?', [agent]);
}

export async function putBound(tx: LeaseWriting, bound: UsageBoundRow): Promise<void> {
  const { agent, tool, per_ms, since, calls, sum } = bound;
  await runPlain(
    tx,
    `insert into usage_bounds (agent, tool, per_ms, since, calls, sum) values (?, ?, ?, ?, ?, ?)
    on conflict (agent, tool, per_ms) do update set since = excluded.since, calls = excluded.calls, sum = excluded.sum`,
    [agent, tool, per_ms, since, calls, sum],
  );
}

/** The claims that count towards a limit after a change, and did not before it. */
export function newlyCounted(before: readonly Claim[], changed: readonly Claim[]): Claim[] {
  return changed.filter(
    ({ id, counts }) => counts === 1 && !before.some((claim) => claim.id === id && claim.counts === 1),
  );
}

/** Whoever has some of one agent's claims count anew must call this in the same transaction. */
export async function raiseBounds(tx: LeaseWriting, agent: string, counted: readonly Claim[]): Promise<void> {
  for (const [tool, claims] of groupBy(counted, (claim) => claim.tool)) {
    const { calls, sum } = usageOf(claims, tool, -Infinity);
    await runPlain(
      tx,
      'update usage_bounds set calls = calls + ?, sum = sum + ? where agent = ? and tool = ?',
      [calls, sum, agent, tool],
    );
  }
}
