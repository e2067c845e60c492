import type { ClaimAnswer, ClaimMessage, ClaimRequest, ClaimOutcome } from '../../policy/claim.ts';

/** Who claims. */
export type Self = Pick<ClaimMessage, 'agent' | 'replica'>;

/** For how long to go on asking after a failure, and whose giving up ends that. */
export interface Patience {
  waitMs: number;
  signals: readonly AbortSignal[];
}

/** Where claims are kept: at the server, or in a folder. Neither method rejects. */
export interface Claims {
  /** Nothing, if no answer could be had. The claim may have been stored all the same. */
  claim(request: ClaimRequest, patience: Patience): Promise<ClaimAnswer | undefined>;
  /** Resolves when the caller need wait no longer. What has not been stored by then is sent later. */
  report(request: ClaimRequest, outcome: ClaimOutcome): Promise<void>;
}
