// The rule of `once` and `limit`: claim, refuse, let go, expire. The server and a folder both decide by it.
import { UNIT_MS } from '../time.ts';
import type { ClaimAnswer, ClaimMessage, ClaimRequest, ClaimOutcome } from './claim.ts';
import { markOf } from './keyring.ts';

/** Stripe may forget a key after a day, and few services promise longer. */
const KEY_HONOURED_MS = UNIT_MS.d;
/** For how long a claim that a person should see stays listed, even if it no longer refuses anything. */
const LISTED_MS = 30 * UNIT_MS.d;
/** Longer than any request is under way. */
const IN_TRANSIT_MS = UNIT_MS.h;
/** Sums of decimals are a little off, and 0.1 + 0.2 must fit within 0.3. */
const ROUNDING = 1e-12;

/** One attempt that was let through. It holds keyed digests, and no raw value. */
export interface Claim {
  id: string;
  agent: string;
  tool: string;
  replica: string;
  /** `sent`: its guard has yet to say what came of it. */
  state: 'sent' | ClaimOutcome;
  /** Null if its tool has no `once`, and after a purge of its subject. */
  identity: string | null;
  honoured_key: string | null;
  /** The first digits of its trace's id. */
  trace: string | null;
  /** The marks of its subjects, as tombstones have them, with spaces between. */
  subjects: string | null;
  /** Whether it counts towards its tool's limits. */
  counts: 0 | 1;
  amount: number;
  would_refuse: 'repeat' | 'limit' | null;
  claimed_at: number;
  /** When neither `once` nor a limit looks back as far as this claim. */
  needed_until: number;
  expires_at: number;
  /** The person or the incident that settled it, if its guard did not. */
  settled_by: string | null;
  /**
   * The latest try that it refused while unsettled: the first digits of its trace's id, a space, and its id. Its event
   * says what the write was, where the pod that made the claim died before it could say.
   */
  refused_try: string | null;
}

export interface Usage {
  calls: number;
  sum: number;
}

export const UNUSED: Usage = { calls: 0, sum: 0 };

/** What the rule is told of all else. */
export interface Circumstances {
  now: number;
  /** An identity as it may be stored: under the key that writes, and then under each older one. */
  keyed: (identity: string) => string[];
  /** How much of its limits a tool has used since then, by the claims that the rule was not given. */
  usedElsewhere: (tool: string, since: number) => Usage;
  /** Whether the tool's limit has tripped, and its halt is still to be placed. */
  isTripped: (tool: string) => boolean;
}

/**
 * Answers one guard's message.
 * @param known The agent's claims that have one of the message's ids, or share an identity with it or with one of those.
 * @returns The answer, and each claim that is new or has changed.
 */
export function decide(
  known: readonly Claim[],
  message: ClaimMessage,
  circumstances: Circumstances,
): { answer: ClaimAnswer; changed: Claim[] } {
  const claims = new Map(known.map((claim) => [claim.id, claim]));
  const changed = new Map<string, Claim>();
  const keep = (claim: Claim): void => {
    claims.set(claim.id, claim);
    changed.set(claim.id, claim);
  };
  for (const { id, tool, outcome } of message.outcomes) {
    const claim = claims.get(id);
    // A guard that gave up may be heard before its own request is, which must then claim nothing.
    if (!claim && outcome === 'let-go') keep(withdrawn(message, id, tool, circumstances.now));
    if (claim?.state === 'sent' || (claim && outcome === 'done'))
      settle([...claims.values()], claim, outcome).forEach(keep);
  }
  const { answer = {}, kept = [] } = message.claim
    ? judge([...claims.values()], message, message.claim, circumstances)
    : {};
  kept.forEach(keep);
  return { answer, changed: [...changed.values()] };
}

/** The claims that change when this one's outcome becomes known. Tries under one honoured key are one write. */
export function settle(known: readonly Claim[], claim: Claim, outcome: ClaimOutcome, by?: string): Claim[] {
  if (claim.state === outcome) return [];
  const tries = otherTries(known, claim);
  const moved = (one: Claim): Claim => dated({ ...one, state: outcome, settled_by: by ?? null });
  if (outcome === 'done') return [claim, ...tries.filter(isUnsettled)].map(moved);
  if (outcome === 'unknown') return [moved(claim)];
  const heir = claim.counts === 1 ? tries.find(({ counts }) => counts === 0) : undefined;
  return [{ ...moved(claim), counts: 0 }, ...(heir ? [{ ...heir, counts: claim.counts }] : [])];
}

/** The other tries under this claim's honoured key that have not been let go. */
export function otherTries(known: readonly Claim[], { id, honoured_key }: Claim): Claim[] {
  return known.filter(
    (one) => honoured_key && one.honoured_key === honoured_key && one.id !== id && one.state !== 'let-go',
  );
}

export function isUnsettled({ state }: Claim): boolean {
  return state === 'sent' || state === 'unknown';
}

export function usageOf(claims: readonly Claim[], tool: string, since: number): Usage {
  const counted = claims.filter((one) => one.counts === 1 && one.tool === tool && one.claimed_at > since);
  return { calls: counted.length, sum: counted.reduce((sum, { amount }) => sum + amount, 0) };
}

function judge(
  claims: readonly Claim[],
  message: ClaimMessage,
  { id, tool, trace, once, limit }: ClaimRequest,
  circumstances: Circumstances,
): { answer?: ClaimAnswer; kept?: Claim[] } {
  const { now } = circumstances;
  const own = claims.find((claim) => claim.id === id);
  if (own?.state === 'sent') return { answer: { wouldRefuse: own.would_refuse ?? undefined } };
  if (own) return { answer: repeatOf([own]) };

  const identities = once ? circumstances.keyed(once.identity) : [];
  const [honouredKey = null] = once?.honouredKey ? circumstances.keyed(once.honouredKey) : [];
  const rivals = claims.filter(
    ({ identity, state, claimed_at }) =>
      once &&
      identity &&
      identities.includes(identity) &&
      state !== 'let-go' &&
      claimed_at > now - once.forMs,
  );
  const isSafeToResend = (rival: Claim): boolean =>
    isUnsettled(rival) &&
    honouredKey !== null &&
    rival.honoured_key === honouredKey &&
    rival.claimed_at > now - KEY_HONOURED_MS;
  const isRepeat = !rivals.every(isSafeToResend);
  if (isRepeat && !once?.isObserved) {
    const kept = rivals.filter(isUnsettled).map((rival) => ({ ...rival, refused_try: `${trace} ${id}` }));
    return { answer: repeatOf(rivals), kept };
  }

  const amount = limit?.amount ?? 0;
  const isCounted = !isRepeat && rivals.some((rival) => rival.counts === 1 && rival.amount >= amount);
  const caps = limit && !isCounted ? limit.caps : [];
  const isOver = caps.some(({ of, max, perMs }) => {
    const used = usageOf(claims, tool, now - perMs)[of] + circumstances.usedElsewhere(tool, now - perMs)[of];
    return used + (of === 'calls' ? 1 : amount) > max * (1 + ROUNDING);
  });
  if (limit && !limit.isObserved && (isOver || circumstances.isTripped(tool)))
    return { answer: { refusal: 'limit' } };

  const wouldRefuse = isRepeat ? 'repeat' : isOver ? 'limit' : undefined;
  const claim = dated({
    ...withdrawn(message, id, tool, now),
    state: 'sent',
    identity: identities[0] ?? null,
    honoured_key: honouredKey,
    trace,
    subjects: once?.subjects.map(markOf).join(' ') ?? null,
    counts: caps.length > 0 ? 1 : 0,
    amount,
    would_refuse: wouldRefuse ?? null,
    needed_until: now + Math.max(once?.forMs ?? 0, ...(limit?.caps ?? []).map(({ perMs }) => perMs)),
  });
  return { answer: { wouldRefuse }, kept: [claim] };
}

function repeatOf(rivals: readonly Claim[]): ClaimAnswer {
  return { refusal: 'repeat', earlier: rivals.some(({ state }) => state === 'done') ? 'done' : 'unknown' };
}

/** One that was let go stays until its time is over too, so that no backup can bring it back. */
function dated(claim: Claim): Claim {
  const isListed = claim.would_refuse !== null || (claim.identity !== null && isUnsettled(claim));
  return { ...claim, expires_at: Math.max(claim.needed_until, isListed ? claim.claimed_at + LISTED_MS : 0) };
}

function withdrawn({ agent, replica }: ClaimMessage, id: string, tool: string, now: number): Claim {
  return {
    id,
    agent,
    tool,
    replica,
    state: 'let-go',
    identity: null,
    honoured_key: null,
    trace: null,
    subjects: null,
    counts: 0,
    amount: 0,
    would_refuse: null,
    claimed_at: now,
    needed_until: now,
    expires_at: now + IN_TRANSIT_MS,
    settled_by: null,
    refused_try: null,
  };
}
