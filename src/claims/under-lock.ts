import type { ClaimMessage } from '../policy/claim.ts';
import { type Claim, UNUSED, type Usage, usageOf } from '../policy/claim-rule.ts';
import { stops } from '../policy/halt.ts';
import { findClaims, putClaims, readUsage, writeClaims } from '../store/claims.ts';
import type { UsageBoundRow } from '../store/halt-tables.ts';
import { readHalts } from '../store/halts.ts';
import type { LeaseStore, LeaseWriting } from '../store/leases.ts';
import { addTrip, toolsAboutToHalt } from '../store/trips.ts';
import { newlyCounted, putBound, raiseBounds, readBounds } from '../store/usage-bounds.ts';
import { UNIT_MS } from '../time.ts';
import { byAgent, type Decided, decideInTurn, type Keyed, soughtBy, together } from './batch.ts';

/** After this a window is added up again, and so takes in what a restore has brought. */
const BOUND_STANDS_MS = UNIT_MS.m;

type Window = Pick<UsageBoundRow, 'agent' | 'tool' | 'per_ms' | 'since'>;

/** Reads all that the messages bear on, decides them and stores the result, as one transaction. */
export function decideUnderLock(
  leases: LeaseStore,
  messages: readonly ClaimMessage[],
  keyed: Keyed,
): Promise<Decided> {
  const agents = byAgent(messages);
  return writeClaims(leases, [...agents.keys()], async (tx) => {
    const parts: Decided[] = [];
    for (const [agent, own] of agents) parts.push(await decideFor(tx, agent, own, keyed));
    const decided = together(parts);
    await putClaims(tx, decided.changed);
    return decided;
  });
}

async function decideFor(
  tx: LeaseWriting,
  agent: string,
  messages: ClaimMessage[],
  keyed: Keyed,
): Promise<Decided> {
  const now = Date.now();
  const { ids, identities } = soughtBy(messages, keyed);
  const found = await findClaims(tx, agent, ids, identities);
  const windows = windowsOf(messages, now);
  const tripped = windows.length > 0 ? await toolsAboutToHalt(tx, agent) : [];

  /** @param bounds A window that has none among these is added up. */
  async function decideWith(bounds: readonly UsageBoundRow[]): Promise<Decided> {
    const used = new Map<string, Usage>();
    for (const window of windows) {
      const all = bounds.find((bound) => covers(bound, window)) ?? (await addUp(tx, window));
      used.set(`${window.since} ${window.tool}`, apartFrom(found, all, window));
    }
    return decideInTurn(messages, found, {
      now,
      keyed,
      usedElsewhere: (tool, since) => used.get(`${since} ${tool}`) ?? UNUSED,
      isTripped: (tool) => tripped.includes(tool),
    });
  }

  const bounds = windows.length > 0 ? await readBounds(tx, agent) : [];
  let decided = await decideWith(bounds);
  // A bound may let a write through, and only a count may refuse one.
  if (
    bounds.length > 0 &&
    [...decided.answers.values()].some((answer) => (answer.refusal ?? answer.wouldRefuse) === 'limit')
  )
    decided = await decideWith([]);
  await raiseBounds(tx, agent, newlyCounted(found, decided.changed));

  for (const [{ claim }, { refusal }] of decided.answers) {
    if (!claim || refusal !== 'limit' || tripped.includes(claim.tool)) continue;
    tripped.push(claim.tool);
    if (!(await isHalted(tx, agent, claim.tool)))
      await addTrip(tx, { agent, tool: claim.tool, tripped_at: now });
  }
  return decided;
}

function windowsOf(messages: readonly ClaimMessage[], now: number): Window[] {
  const windows = new Map<string, Window>();
  for (const { agent, claim } of messages) {
    if (!claim?.limit) continue;
    const { tool } = claim;
    for (const { perMs } of claim.limit.caps)
      windows.set(`${perMs} ${tool}`, { agent, tool, per_ms: perMs, since: now - perMs });
  }
  return [...windows.values()];
}

/** One from a server whose clock is ahead begins too late. */
function covers(bound: UsageBoundRow, { tool, per_ms, since }: Window): boolean {
  return (
    bound.tool === tool &&
    bound.per_ms === per_ms &&
    bound.since <= since &&
    bound.since > since - BOUND_STANDS_MS
  );
}

async function addUp(tx: LeaseWriting, window: Window): Promise<Usage> {
  const usage = await readUsage(tx, window.agent, window.tool, window.since);
  await putBound(tx, { ...window, ...usage });
  return usage;
}

/** The rule counts for itself the claims that it is given. */
function apartFrom(found: readonly Claim[], { calls, sum }: Usage, { tool, since }: Window): Usage {
  const given = usageOf(found, tool, since);
  return { calls: calls - given.calls, sum: sum - given.sum };
}

/** A claim that was on its way when the tool was halted raises no second alarm. */
async function isHalted(tx: LeaseWriting, agent: string, name: string): Promise<boolean> {
  return (await readHalts(tx, agent)).some(({ scope }) =>
    stops(scope, { kind: 'tool', name, effect: 'write' }),
  );
}
