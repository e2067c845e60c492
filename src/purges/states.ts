// What a receipt's lines amount to. The console loads this too.
import { allOf, judge, type Judgement, type Observation } from '../proof.ts';
import type { StoreState } from '../store/governance-tables.ts';

export function isEmptied(state: StoreState): boolean {
  return state === 'gone' || state === 'nothing-matched';
}

/** Nobody knows yet what these stores hold, so nobody can vouch for them. */
export function isUnsettled(state: StoreState): boolean {
  return state === 'pending' || state === 'unreachable';
}

/** Inconclusive while any store is unsettled, and a finding while something stays that nobody has accepted. */
export function verdictOf(
  stores: readonly { state: StoreState; acceptedBy: string | null }[],
): Judgement<'erasure'>['verdict'] {
  const observations = stores.map(({ state, acceptedBy }): Observation => {
    if (isUnsettled(state)) return { status: 'pending', detail: '' };
    return { status: isEmptied(state) || acceptedBy ? 'holds' : 'partial', detail: '' };
  });
  return judge('erasure', allOf(observations)).verdict;
}

/** `from 2025-03-01T09:00:00.000Z to …`, for a plan or a receipt. */
export function describeRange(since: number, end: number | string): string {
  const start = since > 0 ? `from ${new Date(since).toISOString()}` : 'from the beginning';
  return `${start} until ${typeof end === 'string' ? end : new Date(end).toISOString()}`;
}
