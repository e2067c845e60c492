import type { ClaimMessage } from '../policy/claim.ts';
import { type Circumstances, type Claim, UNUSED } from '../policy/claim-rule.ts';
import { putClaimsIfKnown } from '../store/claims.ts';
import type { LeaseStore } from '../store/leases.ts';
import { newlyCounted } from '../store/usage-bounds.ts';
import { byAgent, type Decided, decideInTurn, type Keyed, soughtBy, together } from './batch.ts';

/**
 * Nearly every claim is the first of its identity, and nearly every outcome is of a claim that this server gave. So
 * this decides as if the store held nothing else, and has the store check that as it commits. It gives nothing, and
 * has changed nothing, if the guess was wrong or a limit enters into it.
 * @param guess The claims whose outcomes the messages carry, as this server stored them.
 */
export async function decideOnGuess(
  leases: LeaseStore,
  messages: readonly ClaimMessage[],
  guess: readonly Claim[],
  keyed: Keyed,
): Promise<Decided | undefined> {
  if (messages.some(({ claim }) => claim?.limit)) return undefined;
  const circumstances: Circumstances = {
    now: Date.now(),
    keyed,
    usedElsewhere: () => UNUSED,
    isTripped: () => false,
  };
  const agents = byAgent(messages);
  const decided = together(
    [...agents].map(([agent, own]) =>
      decideInTurn(
        own,
        guess.filter((claim) => claim.agent === agent),
        circumstances,
      ),
    ),
  );
  if (newlyCounted(guess, decided.changed).length > 0) return undefined;
  const isPut = await putClaimsIfKnown(
    leases,
    [...agents.keys()],
    soughtBy(messages, keyed),
    guess,
    decided.changed,
  );
  return isPut ? decided : undefined;
}
