import type { ClaimRequest, ClaimOutcome } from '../../policy/claim.ts';
import type { Earlier, Refusal } from '../../policy/event.ts';
import type { CallEnding } from '../trace.ts';
import type { Claims } from './claims.ts';

const RULES = { repeat: 'once', limit: 'limit' } as const;

/** One attempt's claim, from the question to the outcome. */
export class Ticket {
  /** Set when the claim is let go. The agent waits for it, so that its next try does not meet this claim. */
  released: Promise<void> | undefined;
  readonly #claims: Claims;
  readonly #request: ClaimRequest;
  readonly #waitMs: number;
  readonly #warn: (message: string) => void;

  constructor(claims: Claims, request: ClaimRequest, waitMs: number, warn: (message: string) => void) {
    this.#claims = claims;
    this.#request = request;
    this.#waitMs = waitMs;
    this.#warn = warn;
  }

  /** With no refusal, the write may be sent. A rule that is only observed never keeps it waiting for a second try. */
  async claim(signals: readonly AbortSignal[]): Promise<{ refusal?: Refusal; earlier?: Earlier }> {
    const { tool, once, limit } = this.#request;
    const isEnforced = once?.isObserved === false || limit?.isObserved === false;
    const answer = await this.#claims.claim(this.#request, {
      waitMs: isEnforced ? this.#waitMs : 0,
      signals,
    });
    if (answer?.wouldRefuse)
      this.#warn(
        `\`${RULES[answer.wouldRefuse]}\` would have refused a call of ${tool}, and is only observed.`,
      );
    if (answer || !isEnforced) return answer ?? {};
    void this.#claims.report(this.#request, 'let-go');
    return { refusal: 'no-lease' };
  }

  end(ending: CallEnding): void {
    const outcome = outcomeOf(ending);
    const reported = this.#claims.report(this.#request, outcome);
    if (outcome === 'let-go') this.released = reported;
  }
}

function outcomeOf({ code, returned_failure, input_required, hadNoEffect }: CallEnding): ClaimOutcome {
  if (hadNoEffect !== undefined) return hadNoEffect ? 'let-go' : 'unknown';
  if (code === 'timeout') return 'unknown';
  if (code === 'denied' || returned_failure || input_required) return 'let-go';
  return code === 'ok' ? 'done' : 'unknown';
}
