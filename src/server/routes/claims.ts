import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import {
  limitsInUse,
  type LimitUse,
  settleByHand,
  SHOWN_DIGITS,
  traceOfClaim,
  traceOfRefusedTry,
} from '../../claims/review.ts';
import { Finding } from '../../claims/settle.ts';
import { mapText } from '../../data.ts';
import { checkAgentIsKnown, knownAgents } from '../../halts/agents.ts';
import { Name } from '../../names.ts';
import type { Claim } from '../../policy/claim-rule.ts';
import { REFERENCE } from '../../policy/keyring.ts';
import type { Sensitivity } from '../../policy/policy.ts';
import { auditAlone } from '../../store/audit.ts';
import { readObserved, readUnsettled } from '../../store/unsettled-claims.ts';
import { checkRight } from '../access.ts';
import { clearedFor } from '../clearance.ts';
import type { Services } from '../context.ts';
import { KIB, route } from '../route.ts';
import { classOf } from '../trace-read.ts';
import { claimRoute } from './claim.ts';

/** A claimed write, as a person is shown it. */
export interface ClaimedWrite {
  /** The same as the id of its effect. */
  id: string;
  agent: string;
  tool: string;
  replica: string;
  claimedAt: number;
  /** Why a rule that is only observed would have refused it. */
  wouldRefuse: 'repeat' | 'limit' | null;
  /** Null if it is not stored, or is above the caller's class. */
  trace: string | null;
  /** What the policy kept of the write's arguments. Null where there is no trace, or it lacks the write. */
  args: unknown;
  /** The same of its run's input. */
  input: unknown;
  /** Where `args` is null: those of a later try at the same identity, which it refused. */
  retriedWith: unknown;
}

const Flag = z.stringbool().meta({ type: 'boolean' });

export const claimRoutes = [
  claimRoute,
  route('GET claims', {
    summary:
      'List the writes whose outcome is unknown, those that would have been refused, and the limits in use',
    notes: '`limit` holds for each agent and each list. `isCut` says that one of them has more.',
    right: 'traces.read',
    query: {
      agent: Name.optional(),
      limit: z.coerce.number<number | string>().int().min(1).max(10_000).default(100),
      reveal: Flag.optional().describe(
        'Show references as their values. It takes the right `incidents.act`.',
      ),
    },
    async handle({ services, caller, query: { agent, limit, reveal = false } }) {
      const { store, leases, project } = services;
      if (reveal) await checkRight(store, caller, 'incidents.act');
      if (agent) await checkAgentIsKnown(services, agent);
      const action = reveal ? 'claims.reveal' : 'claims.read';
      await auditAlone(store, { actor: caller.name, action, object: agent, purpose: 'incident' });

      const cleared = clearedFor(services, caller, 'traces.read');
      const unsettled: ClaimedWrite[] = [];
      const observed: ClaimedWrite[] = [];
      const limits: LimitUse[] = [];
      let isCut = false;
      for (const name of agent ? [agent] : await knownAgents(services)) {
        for (const [list, read] of [
          [unsettled, readUnsettled],
          [observed, readObserved],
        ] as const) {
          const claims = await read(leases, name, limit + 1);
          isCut ||= claims.length > limit;
          for (const claim of claims.slice(0, limit))
            list.push(await viewOf(services, claim, cleared, reveal));
        }
        limits.push(...(await limitsInUse(leases, project.config, name)));
      }
      return { unsettled, observed, limits, isCut };
    },
  }),
  route('POST claims/:id/settle', {
    summary: 'Say whether a claimed write happened',
    notes: '`not-happened` and `undone` let the claim go, so that the agent may make the write again.',
    right: 'incidents.act',
    params: {
      id: z
        .string()
        .toLowerCase()
        .regex(/^[0-9a-f]{12,24}$/, 'must be the 12 hex digits that `firebreak claims` shows')
        .describe("the claim's id"),
    },
    body: z.object({ finding: Finding }),
    maxBodyBytes: KIB,
    handle: ({ services, caller, params, body }) =>
      settleByHand(services.leases, caller, params.id, body.finding),
  }),
];

async function viewOf(
  { store, keyring }: Services,
  claim: Claim,
  cleared: readonly Sensitivity[],
  reveal: boolean,
): Promise<ClaimedWrite> {
  await nextTurn();
  const found = await traceOfClaim(store, claim);
  const { trace = [], write } = cleared.includes(classOf(found.trace)) ? found : {};
  const retry = write ? undefined : await traceOfRefusedTry(store, claim);
  const shown = (fields: unknown = null): unknown =>
    mapText(fields, (text) => (reveal && REFERENCE.test(text) ? (keyring.reveal(text) ?? text) : text));
  return {
    id: claim.id.slice(0, SHOWN_DIGITS),
    agent: claim.agent,
    tool: claim.tool,
    replica: claim.replica,
    claimedAt: claim.claimed_at,
    wouldRefuse: claim.would_refuse,
    trace: trace[0]?.trace_id ?? null,
    args: shown(write?.args),
    input: shown(trace.find(({ kind }) => kind === 'run')?.args),
    retriedWith: shown(retry && cleared.includes(classOf(retry.trace)) ? retry.write?.args : null),
  };
}
