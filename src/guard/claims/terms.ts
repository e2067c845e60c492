import { valueAt } from '../../data.ts';
import { sha256 } from '../../digest.ts';
import { type ClaimRequest, MAX_SUBJECTS } from '../../policy/claim.ts';
import { NOT_CAPTURED } from '../../policy/event-builder.ts';
import { identityValues } from '../../policy/identity.ts';
import { ANY_PSEUDONYM, type Pseudonymizer } from '../../policy/keyring.ts';
import type { ToolPolicy } from '../../policy/policy.ts';
import { limitsOf } from '../../policy/prevention.ts';
import type { StoredFields } from '../../policy/projection.ts';
import { UNIT_MS } from '../../time.ts';

/** Under `once: job`, for how long a job may be delivered again. */
const JOB_MS = 30 * UNIT_MS.d;
const DECIMAL = /^\s*[+-]?\d+(\.\d+)?\s*$/;

/** What a write has to claim. */
export type Terms = Pick<ClaimRequest, 'tool' | 'once' | 'limit'>;
/** The refusal of a write whose arguments do not say what to claim. */
export type Unclaimable = 'repeat' | 'limit';

/** A write as it begins, raw. */
export interface RawWrite {
  agent: string;
  tool: string;
  policy: ToolPolicy;
  args: unknown;
  /** What the policy keeps of the arguments. */
  kept: StoredFields;
  workId: string | undefined;
  idempotencyKey: string | undefined;
}

/** Nothing, if the arguments do not say which act it is. Calls that name no job are all one job. */
export function onceTerms(write: RawWrite, keys: Pseudonymizer, isObserved: boolean): Terms['once'] {
  const { agent, tool, policy, args, kept, workId, idempotencyKey } = write;
  const values = args === NOT_CAPTURED ? undefined : identityValues(policy, args);
  if (!policy.once || !values) return undefined;
  const job = policy.once === 'job' ? [workId ?? null] : [];
  const subjects = new Set([
    ...[...(workId === undefined ? [] : [workId]), ...values].flatMap((value) => keys.pseudonym(value) ?? []),
    ...(JSON.stringify(kept).match(ANY_PSEUDONYM) ?? []),
  ]);
  return {
    identity: sha256(JSON.stringify([agent, tool, values, ...job])),
    forMs: policy.once === 'job' ? JOB_MS : policy.once,
    honouredKey: policy.honoursKey && idempotencyKey ? sha256(idempotencyKey) : undefined,
    subjects: [...subjects].slice(0, MAX_SUBJECTS),
    isObserved,
  };
}

/** Nothing, if the argument that is added up holds no number: not to know an amount is not to know that it is small. */
export function limitTerms({ policy, args }: RawWrite, isObserved: boolean): Terms['limit'] {
  const limits = limitsOf(policy);
  const summed = limits.find(({ sum }) => sum)?.sum;
  const size = summed ? sizeAt(args, summed) : 0;
  if (size === undefined) return undefined;
  const caps = limits.map(({ calls, max, per }) => ({
    of: calls ? ('calls' as const) : ('sum' as const),
    max: calls ?? max ?? 0,
    perMs: per,
  }));
  // A value far beyond every limit may be no amount at all, such as a card number, and is not sent as it is.
  return { caps, amount: Math.min(size, 2 * Math.max(...caps.map(({ max }) => max))), isObserved };
}

/** A negative amount counts by its size, or it would make room for more. */
function sizeAt(args: unknown, path: string): number | undefined {
  try {
    const value = valueAt(args, path);
    const isWritten = typeof value === 'bigint' || (typeof value === 'string' && DECIMAL.test(value));
    const amount = isWritten ? Number(value) : value;
    return typeof amount === 'number' && !Number.isNaN(amount) ? Math.abs(amount) : undefined;
  } catch {
    // A getter that throws.
    return undefined;
  }
}
