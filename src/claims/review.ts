// What a person is shown of claims, and may decide.
import { ConflictError, NotFoundError } from '../errors.ts';
import { claimIdOf } from '../policy/claim.ts';
import { type Claim, isUnsettled } from '../policy/claim-rule.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Policy } from '../policy/policy.ts';
import { limitsOf } from '../policy/prevention.ts';
import type { Caller } from '../roles.ts';
import { auditLater } from '../store/audit-outbox.ts';
import { readUsage, writeClaims } from '../store/claims.ts';
import type { Store } from '../store/database.ts';
import type { LeaseStore } from '../store/leases.ts';
import { readEvents } from '../store/traces.ts';
import { claimsBeginning, tracesBeginning } from '../store/unsettled-claims.ts';
import { type Finding, settleClaims } from './settle.ts';

/** As many as the id of an effect has, so that a write has one id in every list. */
export const SHOWN_DIGITS = 12;

/** How much of one limit an agent has used, in the period that ends now. */
export interface LimitUse {
  agent: string;
  tool: string;
  /** The argument that is added up. Null: calls are counted. */
  sum: string | null;
  used: number;
  max: number;
  perMs: number;
}

/** The limits of which the agent has used anything. */
export async function limitsInUse(leases: LeaseStore, { tools }: Policy, agent: string): Promise<LimitUse[]> {
  const uses: LimitUse[] = [];
  for (const [tool, policy] of Object.entries(tools)) {
    for (const { calls, sum = null, max = calls ?? 0, per } of limitsOf(policy)) {
      const usage = await readUsage(leases, agent, tool, Date.now() - per);
      if (usage.calls > 0)
        uses.push({ agent, tool, sum, used: sum ? usage.sum : usage.calls, max, perMs: per });
    }
  }
  return uses;
}

/** The stored trace that a claim was made in, and its write. A pod that died at once may have delivered neither. */
export async function traceOfClaim(
  store: Store,
  claim: Pick<Claim, 'id' | 'agent' | 'trace'>,
): Promise<{ trace: TraceEvent[]; write: TraceEvent | undefined }> {
  const ids = claim.trace ? await tracesBeginning(store, claim.agent, claim.trace) : [];
  const events = await readEvents(store, { ids, agent: claim.agent });
  const write = events.find((event) => event.effect === 'write' && claimIdOf(event) === claim.id);
  const id = write?.trace_id ?? (ids.length === 1 ? ids[0] : undefined);
  return { trace: events.filter(({ trace_id }) => trace_id === id), write };
}

/** The same of the latest try that a claim refused, which has its identity. */
export function traceOfRefusedTry(
  store: Store,
  { agent, refused_try }: Claim,
): ReturnType<typeof traceOfClaim> {
  const [trace = null, id = ''] = refused_try?.split(' ') ?? [];
  return traceOfClaim(store, { id, agent, trace });
}

/** Takes a person's word on one claimed write. Says whether the write may now be made again. */
export async function settleByHand(
  leases: LeaseStore,
  caller: Caller,
  digits: string,
  finding: Finding,
): Promise<{ id: string; agent: string; tool: string; isLetGo: boolean }> {
  const [claim, other] = await claimsBeginning(leases, digits);
  if (!claim) throw new NotFoundError(`There is no claim ${digits}. \`firebreak claims\` lists the ids.`);
  if (other) throw new ConflictError(`More than one claim begins with ${digits}. Give more of its id.`);
  const { agent, tool } = claim;
  const id = claim.id.slice(0, SHOWN_DIGITS);
  const isLetGo = finding !== 'happened';
  await writeClaims(leases, [agent], async (tx) => {
    if ((await settleClaims(tx, agent, [claim], finding, caller.name)) > 0)
      return auditLater(tx, {
        actor: caller.name,
        action: `claims.${finding}`,
        object: id,
        outcome: 'allowed',
      });
    const [now = claim] = await claimsBeginning(tx, claim.id);
    if (now.state !== (isLetGo ? 'let-go' : 'done')) throw new ConflictError(whyNot(now, id));
  });
  return { id, agent, tool, isLetGo };
}

function whyNot(claim: Claim, id: string): string {
  if (isUnsettled(claim))
    return `The write ${id} is still under way on ${claim.replica}, and may yet happen. Wait for it to end.`;
  return claim.state === 'done'
    ? `The write ${id} is known to have happened. If the agent is to make it again, settle it as undone.`
    : `The claim ${id} has been let go by ${claim.settled_by}, and the agent may have made the write again.`;
}
