import { z } from 'zod';
import { groupBy } from '../../batches.ts';
import type { Judged } from '../../effects/repeats.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { describeGap } from '../../policy/gaps.ts';
import type { Examination } from '../../traces/examine.ts';
import { count, formatDuration } from '../../wording.ts';

export const FindingKind = z.enum([
  'repeat',
  'possible-repeat',
  'unchecked',
  'failure',
  'hidden-timeout',
  'gap',
]);
export type FindingKind = z.infer<typeof FindingKind>;

/** One thing that `diagnose` says of a trace. */
export interface TraceFinding {
  kind: FindingKind;
  tone: 'bad' | 'warn';
  text: string;
  /** The spans of this trace that it is about. */
  spans: string[];
  /** For a repeat, the earlier write. It may be in another trace. */
  first?: { trace: string; span: string; at: number };
}

export function findingsOf(
  { firstFailure, hiddenTimeouts, gaps }: Examination,
  repeats: readonly (Judged & { write: TraceEvent })[],
  unchecked: readonly TraceEvent[],
): TraceFinding[] {
  const findings = repeatFindings(repeats);
  if (unchecked.length > 0) {
    const text = `${count(unchecked.length, 'write has', 'writes have')} no identity, so repeats were not checked.`;
    findings.push({ kind: 'unchecked', tone: 'warn', text, spans: unchecked.map(({ span_id }) => span_id) });
  }
  if (firstFailure) {
    const text = `The first failure is in ${firstFailure.name} (${firstFailure.code}).`;
    findings.push({ kind: 'failure', tone: 'bad', text, spans: [firstFailure.spanId] });
  }
  for (const { name, lostMs, spanId } of hiddenTimeouts) {
    const text = `${name} succeeded after losing ${formatDuration(lostMs)} to timeouts.`;
    findings.push({ kind: 'hidden-timeout', tone: 'warn', text, spans: [spanId] });
  }
  for (const gap of gaps) {
    const spans = 'spanId' in gap ? [gap.spanId] : [];
    findings.push({ kind: 'gap', tone: 'warn', text: `Gap: ${describeGap(gap)}.`, spans });
  }
  return findings;
}

/** One for each earlier write and certainty. */
function repeatFindings(repeats: readonly (Judged & { write: TraceEvent })[]): TraceFinding[] {
  const groups = groupBy(repeats, ({ repeat, of }) => `${repeat} ${of.trace_id} ${of.span_id}`);
  return [...groups.values()].flatMap((group): TraceFinding[] => {
    if (!group[0]) return [];
    const [{ repeat, of: first, write }] = group;
    const earlier = first.trace_id === write.trace_id ? 'an earlier write' : 'a write of another trace';
    const times = group.length > 1 ? ` ${count(group.length, 'time')}` : '';
    const isCertain = repeat === 'certain';
    return [
      {
        kind: isCertain ? 'repeat' : 'possible-repeat',
        tone: isCertain ? 'bad' : 'warn',
        text: isCertain
          ? `${write.name} repeats ${earlier}${times}.`
          : `${write.name} may repeat ${earlier}${times}: an outcome is unknown.`,
        spans: group.map((one) => one.write.span_id),
        first: { trace: first.trace_id, span: first.span_id, at: first.started_at },
      },
    ];
  });
}
