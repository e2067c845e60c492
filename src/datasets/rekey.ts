import { createHmac } from 'node:crypto';
import { bySeq, type TraceEvent } from '../policy/event.ts';
import { ANY_PSEUDONYM } from '../policy/keyring.ts';
import { Case } from './case.ts';

/** A reference as a JSON string. Its sealed value could be opened with the project's key, so it is dropped. */
const SEALED = /"(ps_[0-9a-f]{6}_[0-9a-f]{24})\.[\w-]{22,}"/g;

export function pseudonymsIn(data: unknown): string[] {
  return JSON.stringify(data).match(ANY_PSEUDONYM) ?? [];
}

/**
 * The case as it may leave the store. Under a key of its own, equal values stay equal within it, and nothing
 * joins it to a trace or to another case: not a pseudonym, an id, an identity or the time of day.
 */
export function rekeyed(original: Case, key: string): Case {
  const hex = (text: string, digits: number): string =>
    createHmac('sha256', key).update(text).digest('hex').slice(0, digits);
  const { run } = original;
  const unlinked = {
    ...original,
    evidence: { ...original.evidence, trace: undefined },
    run: run.kind === 'replay' ? { ...run, recording: unlink(run.recording, hex) } : run,
  };
  const text = JSON.stringify(unlinked)
    .replaceAll(SEALED, '"$1"')
    .replaceAll(ANY_PSEUDONYM, (pseudonym) => `ps_${hex('key', 6)}_${hex(pseudonym, 24)}`);
  return Case.parse(JSON.parse(text));
}

function unlink(
  recording: readonly TraceEvent[],
  hex: (text: string, digits: number) => string,
): TraceEvent[] {
  const start = recording.reduce((first, { started_at }) => Math.min(first, started_at), Infinity);
  return recording.toSorted(bySeq).map((event, index) => ({
    ...event,
    trace_id: hex(event.trace_id, 32),
    span_id: hex(event.span_id, 16),
    parent_id: event.parent_id && hex(event.parent_id, 16),
    identity: event.identity && hex(event.identity, 32),
    second_identity: undefined,
    second_work_id: undefined,
    // An imported span's number is its time of day. A guard's numbers are kept, since a hole in them is a gap.
    seq: event.imported ? index : event.seq,
    started_at: event.started_at - start,
  }));
}
