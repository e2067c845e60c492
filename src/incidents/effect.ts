// One write as a review shows it: what was captured, and what the records, a reversal and a person have added.
import { z } from 'zod';
import { digest } from '../digest.ts';
import { isRepeated, outcomeOf, type Repeat, type WriteOutcome } from '../effects/repeats.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { StoredFields } from '../policy/projection.ts';
import type { Decided } from '../store/dispositions.ts';
import type { FindingKind, ReversalRow, ReversalState } from '../store/review-tables.ts';
import { spanKey, TRACE_ID_LENGTH } from '../store/writes.ts';

/** What became of one write: it should stand, it was undone, it is a loss, or it never landed. */
export const Disposition = z.enum(['rightful', 'reversed', 'accepted', 'no-effect']);
export type Disposition = z.infer<typeof Disposition>;

/** One write of the incident's window. */
export interface Effect {
  id: string;
  at: number;
  agent: string;
  tool: string;
  /** As the service's records have it, where they settle it. */
  outcome: WriteOutcome;
  repeat: Repeat | null;
  /** The earlier write of a `certain` or `possible` repeat. It may lie before the window. */
  repeats: string | null;
  /** False where it has no identity, so that nobody knows whether it repeats another. */
  isChecked: boolean;
  /** Empty for an `unseen` write, which has none. */
  trace: string;
  /** Capture lost part of its trace, so other writes may be missing. */
  hasGap: boolean;
  args: StoredFields;
  result: StoredFields;
  /** Whether the service has a record of it. `unseen`: it has, and no guard saw the write. Null: not reconciled. */
  record: 'found' | 'absent' | 'unseen' | null;
  /** How far Firebreak's own reversal of it has come, and what was last seen. */
  reversal: { state: ReversalState; detail: string | null; at: number | null } | null;
  disposition: Disposition | null;
  /**
   * What the disposition rests on. `proven`: Firebreak read it at the service. `stated`: a person's word.
   * `unverified`: the service took a reversal that has no `verify`.
   */
  basis: 'proven' | 'stated' | 'unverified' | null;
  decidedBy: string | null;
}

/** All that is known of one write. */
export interface KnownWrite {
  /** As captured. An unseen write has only its record. */
  captured: TraceEvent;
  /** With what its record adds. */
  event: TraceEvent;
  finding: FindingKind | undefined;
  /** What a reversal of it is filed under. */
  target: string;
  reversal: ReversalRow | undefined;
}

export interface JudgedWrite extends KnownWrite {
  repeat: Repeat | null;
  /** The span of the write that decided `repeat`. */
  first: string | null;
  isChecked: boolean;
}

export function effectId(span: string): string {
  return digest([span.slice(0, TRACE_ID_LENGTH), span.slice(TRACE_ID_LENGTH)]).slice(0, 12);
}

export function settledOutcome({ event, finding }: KnownWrite): WriteOutcome {
  if (finding === 'found') return 'ok';
  return finding === 'no-effect' ? 'failed' : outcomeOf(event);
}

export function effectOf(write: JudgedWrite, decisions: ReadonlyMap<string, Decided>): Effect {
  const { event, finding, repeat, first, isChecked } = write;
  const id = effectId(spanKey(event));
  // It shares its receipt with the write that took effect, and that is the one which was reversed.
  const reversal = repeat === 'deduplicated' ? undefined : write.reversal;
  return {
    id,
    at: event.started_at,
    agent: event.agent,
    tool: event.name,
    outcome: settledOutcome(write),
    repeat,
    repeats: first !== null && isRepeated(repeat) ? effectId(first) : null,
    isChecked,
    trace: finding === 'unseen' ? '' : event.trace_id,
    hasGap: false,
    args: event.args,
    result: event.result,
    record: finding === 'no-effect' ? 'absent' : (finding ?? null),
    reversal: reversal ? { state: reversal.state, detail: reversal.proof, at: reversal.proof_at } : null,
    ...dispositionOf(repeat === 'deduplicated' ? undefined : finding, reversal, decisions.get(id)),
  };
}

/** What was read at the service outranks what anyone said. */
function dispositionOf(
  finding: FindingKind | undefined,
  reversal: ReversalRow | undefined,
  stated: Decided | undefined,
): Pick<Effect, 'disposition' | 'basis' | 'decidedBy'> {
  if (reversal?.state === 'proven' || reversal?.state === 'unverified')
    return { disposition: 'reversed', basis: reversal.state, decidedBy: reversal.approved_by };
  if (finding === 'no-effect') return { disposition: 'no-effect', basis: 'proven', decidedBy: null };
  const isDisproved =
    (stated?.disposition === 'no-effect' && (finding === 'found' || finding === 'unseen')) ||
    (stated?.disposition === 'reversed' &&
      reversal?.state === 'refuted' &&
      (reversal.claimed_at ?? 0) > stated.decided_at);
  return stated && !isDisproved
    ? { disposition: Disposition.parse(stated.disposition), basis: 'stated', decidedBy: stated.decided_by }
    : { disposition: null, basis: null, decidedBy: null };
}

/** A disposition as it is worded everywhere. One that says what the service did says how that is known. */
export function describeDisposition({
  disposition,
  basis,
}: Pick<Effect, 'disposition' | 'basis'>): string | null {
  return disposition === 'reversed' || disposition === 'no-effect'
    ? `${disposition} (${basis})`
    : disposition;
}
