import type { Reverse } from '../../config/tools.ts';
import type { AttemptTrace } from '../../plugin/action.ts';
import { judge, type Observation } from '../../proof.ts';
import type { ReversalRow } from '../../store/review-tables.ts';

/** Attempts that Firebreak makes unasked. */
const MAX_ATTEMPTS = 4;

/** `unreadable`: verify itself got no answer. */
export type ReadBack = Observation | { status: 'unreadable'; detail: string };

/** All that decides what follows an attempt at a reversal. */
export interface Situation
  extends
    Pick<ReversalRow, 'outcome' | 'cause' | 'attempts'>,
    Pick<Reverse, 'idempotent' | 'timeout' | 'provenWithin'> {
  reading: ReadBack;
  /** What is known of an attempt that was cut off. */
  trace: AttemptTrace;
  /** Since the attempt ended, or was claimed if it never did. */
  ageMs: number;
}

/** Where a sent reversal goes next. Nothing while its proof may yet come. */
export function nextState(situation: Situation): Pick<ReversalRow, 'state' | 'proof'> | undefined {
  const { reading, outcome, cause, trace, ageMs, idempotent, attempts, timeout, provenWithin } = situation;
  if (reading.status !== 'unreadable' && judge('effect', reading).verdict === 'pass')
    return { state: 'proven', proof: reading.detail };
  if (outcome === 'failed') return { state: 'failed', proof: cause };
  const isReadable = reading.status !== 'none';
  if (outcome === 'applied') {
    if (!isReadable) return { state: 'unverified', proof: 'The service took it, and there is no `verify`.' };
    if (ageMs < provenWithin) return undefined;
    const state = reading.status === 'unreadable' ? 'unknown' : 'refuted';
    return { state, proof: `The service took it, and it does not read back. ${reading.detail}` };
  }

  const mayTryAgain = attempts < MAX_ATTEMPTS;
  if (outcome === null && trace === 'never-began' && mayTryAgain) return { state: 'queued', proof: null };
  const mayBeRunning = outcome === null && trace !== 'over' && ageMs < timeout;
  if (mayBeRunning || (isReadable && ageMs < provenWithin)) return undefined;
  if (idempotent && mayTryAgain) return { state: 'queued', proof: null };
  const words = [cause ?? 'The worker stopped in the middle of it.', isReadable && reading.detail];
  return { state: 'unknown', proof: `${words.filter(Boolean).join(' ')} It is not sent again unasked.` };
}
