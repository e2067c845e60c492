import type { ClaimMessage } from '../policy/claim.ts';
import type { Claim } from '../policy/claim-rule.ts';

/** Beyond this the oldest is forgotten, as when its outcome went to another server. */
const MAX_KEPT = 5000;

/** The claims that one server has stored and heard no outcome of, as it stored them. The store may have changed them since. */
export class ClaimsUnderWay {
  readonly #claims = new Map<string, Claim>();

  note(stored: readonly Claim[]): void {
    for (const claim of stored) {
      const key = `${claim.agent} ${claim.id}`;
      if (claim.state === 'sent') this.#claims.set(key, claim);
      else this.#claims.delete(key);
    }
    for (const oldest of this.#claims.keys()) {
      if (this.#claims.size <= MAX_KEPT) break;
      this.#claims.delete(oldest);
    }
  }

  /** The claims whose outcomes these messages carry, unless one of them is not known here. */
  reportedIn(messages: readonly ClaimMessage[]): Claim[] | undefined {
    const claims = messages.flatMap(({ agent, outcomes }) =>
      outcomes.map(({ id }) => this.#claims.get(`${agent} ${id}`)),
    );
    return claims.every((claim) => claim !== undefined) ? [...new Set(claims)] : undefined;
  }
}
