import type { AttemptTrace } from '../../plugin/action.ts';
import { judge, type Proof } from '../../proof.ts';
import type { AttemptRow, StepState } from '../../store/tables.ts';
import type { Transition } from './transitions.ts';

/** Applies that Firebreak makes unasked, for one request by a person. */
const MAX_ATTEMPTS = 4;

/** `unreadable`: verify itself got no answer. */
export type ProofOrUnreadable = Proof | (Omit<Proof, 'status'> & { status: 'unreadable' });

/** All that decides what follows an attempt. */
export interface Situation {
  state: StepState;
  /** Null: its worker died before it could say. */
  outcome: Exclude<AttemptRow['outcome'], 'void'>;
  /** Why the outcome is unknown, if the attempt said. */
  cause: string | null;
  /** What is known of an attempt that was cut off. */
  trace: AttemptTrace;
  reading: ProofOrUnreadable;
  attempts: number;
  /** Since the attempt ended, or was claimed if it never did. */
  ageMs: number;
  timeoutMs: number;
  isRepeatable: boolean;
  mustLast: boolean;
  waitsForProof: boolean;
  /** What the owner has agreed to go on without. */
  accepted: readonly string[];
}

/** What follows an attempt: a new state, another apply, or more waiting for the proof. */
export function nextMove(situation: Situation): Transition | 'apply' | 'poll' {
  const { outcome, reading } = situation;
  const isSeen = reading.status === 'holds' || reading.status === 'pending' || reading.status === 'partial';
  const move = outcome === 'applied' || isSeen ? afterApply(situation) : afterUnknown(situation);
  return typeof move === 'string' ? move : { ...move, reading };
}

function afterApply(situation: Situation): Transition | 'apply' | 'poll' {
  const { state, reading, ageMs, timeoutMs, mustLast, waitsForProof, accepted } = situation;
  const proof = reading.detail;
  const recheck = 'later';
  const short: Transition = waitsForProof
    ? { state: 'waiting', waitingFor: 'work', proof, recheck }
    : { state: 'unverified', proof, recheck, isShort: true };
  switch (reading.status) {
    case 'holds':
      return { state: judge('effect', reading).word, proof, recheck: mustLast ? recheck : null };
    case 'none':
      return { state: 'unverified', proof };
    case 'partial': {
      const isAccepted = accepted.length > 0 && reading.uncovered.every((part) => accepted.includes(part));
      return isAccepted ? { state: 'unverified', proof, recheck } : short;
    }
    case 'pending':
    case 'unreadable':
      if (state === 'running') return ageMs < timeoutMs ? 'poll' : short;
      // A check that is down does not clear a step that needs a person.
      return (state === 'failed' || state === 'unknown') && reading.status === 'unreadable'
        ? { state, proof, recheck }
        : short;
    case 'refuted':
      if (waitsForProof) return { state: 'waiting', waitingFor: 'work', proof };
      return mustLast && state !== 'running' ? 'apply' : { state: 'failed', proof, recheck };
  }
}

/** Nobody knows whether the attempt took effect, and verify does not show that it did. */
function afterUnknown(situation: Situation): Transition | 'apply' | 'poll' {
  const { state, outcome, cause, trace, reading, attempts, ageMs, timeoutMs, isRepeatable } = situation;
  const wasCutOff = outcome === null;
  if (state === 'running') {
    // An orphan's exit code is lost, so only a proof or a safe second apply is worth waiting for.
    const isWorthWaiting =
      trace === 'may-be-running' || (trace === 'orphaned' && (isRepeatable || reading.status !== 'none'));
    if (wasCutOff && isWorthWaiting && ageMs < timeoutMs) return 'poll';
    // A timeout is different: the work may still be going on somewhere, so even a refuted proof settles nothing.
    const isKnownUndone =
      wasCutOff && (trace === 'never-began' || (trace === 'over' && reading.status === 'refuted'));
    if ((isRepeatable || isKnownUndone) && attempts < MAX_ATTEMPTS) return 'apply';
  }
  const why =
    cause ?? `The worker stopped in the middle of it${trace === 'orphaned' ? ', and left it running' : ''}.`;
  return {
    state: 'unknown',
    proof:
      state === 'unknown' && cause
        ? cause
        : `${why} ${reading.detail.replace(/[^.!?]$/, '$&.')} It is not run again unasked.`,
    recheck: reading.status === 'none' ? null : 'later',
  };
}
