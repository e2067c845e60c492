// Deciding several guards' messages at once, whichever way the result is then stored.
import { groupBy } from '../batches.ts';
import type { ClaimAnswer, ClaimMessage } from '../policy/claim.ts';
import { type Circumstances, type Claim, decide } from '../policy/claim-rule.ts';
import { type Keyring, markOf } from '../policy/keyring.ts';
import type { Sought } from '../store/claims.ts';

export type Keyed = Circumstances['keyed'];

export interface Decided {
  answers: Map<ClaimMessage, ClaimAnswer>;
  /** Each claim that is new or has changed. */
  changed: Claim[];
}

/** For one batch: it keys each identity once. */
export function keyedBy(keyring: Keyring): Keyed {
  const known = new Map<string, string[]>();
  return (identity) => {
    const marks = known.get(identity) ?? keyring.allPseudonyms(identity).map(markOf);
    known.set(identity, marks);
    return marks;
  };
}

export function byAgent(messages: readonly ClaimMessage[]): Map<string, ClaimMessage[]> {
  return groupBy(messages, ({ agent }) => agent);
}

export function soughtBy(messages: readonly ClaimMessage[], keyed: Keyed): Sought {
  const [ids, identities] = [new Array<string>(), new Array<string>()];
  for (const { claim, outcomes } of messages) {
    for (const { id } of claim ? [claim, ...outcomes] : outcomes) ids.push(id);
    if (claim?.once) identities.push(...keyed(claim.once.identity));
  }
  return { ids, identities };
}

/** Decides each of one agent's messages in the light of those before it. */
export function decideInTurn(
  messages: readonly ClaimMessage[],
  found: readonly Claim[],
  circumstances: Circumstances,
): Decided {
  const known = new Map(found.map((claim) => [claim.id, claim]));
  const changed = new Map<string, Claim>();
  const answers: Decided['answers'] = new Map();
  const tripping = new Set<string>();
  const { now, keyed, usedElsewhere } = circumstances;
  const isTripped = (tool: string): boolean => tripping.has(tool) || circumstances.isTripped(tool);
  for (const message of messages) {
    const decision = decide([...known.values()], message, { now, keyed, usedElsewhere, isTripped });
    for (const claim of decision.changed) for (const claims of [known, changed]) claims.set(claim.id, claim);
    answers.set(message, decision.answer);
    if (message.claim && decision.answer.refusal === 'limit') tripping.add(message.claim.tool);
  }
  return { answers, changed: [...changed.values()] };
}

/** Several agents' decisions as one. */
export function together(parts: readonly Decided[]): Decided {
  const [only, second] = parts;
  if (only && !second) return only;
  return {
    answers: new Map(parts.flatMap(({ answers }) => [...answers])),
    changed: parts.flatMap(({ changed }) => changed),
  };
}
