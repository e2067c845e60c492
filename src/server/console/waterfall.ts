import { isRepeated, outcomeOf, type Repeat } from '../../effects/repeats.ts';
import { type Sources, StoredRepeats } from '../../effects/stored-repeats.ts';
import { isSentWrite } from '../../policy/acts.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { describeGap } from '../../policy/gaps.ts';
import { withActs } from '../../store/writes.ts';
import { type Examination, examine } from '../../traces/examine.ts';
import { treeOf } from '../../traces/tree.ts';
import { findingsOf, type TraceFinding } from './trace-findings.ts';

export interface WaterfallSpan extends TraceEvent {
  depth: number;
  repeat: Repeat | null;
  /** It is a `certain` or a `possible` repeat. */
  isRepeat: boolean;
}

export interface Waterfall extends Omit<Examination, 'gaps'> {
  gaps: string[];
  findings: TraceFinding[];
  /** Each after its parent. */
  spans: WaterfallSpan[];
}

/** A trace in the order that it is drawn, with its diagnosis. It shows no other trace's events. */
export async function waterfallOf(sources: Sources, events: readonly TraceEvent[]): Promise<Waterfall> {
  const examination = examine(events);
  const writes = await withActs(sources.store, events.filter(isSentWrite));
  const repeats = await new StoredRepeats(sources).read(writes);
  const spans = treeOf(events).map(({ event, depth }) => {
    const repeat = repeats.of(event)?.repeat ?? null;
    return { ...event, depth, repeat, isRepeat: isRepeated(repeat) };
  });
  const unchecked = writes.flatMap(({ event, act }) =>
    act === null && outcomeOf(event) !== 'failed' ? [event] : [],
  );
  const repeated = writes.flatMap(({ event: write }) => {
    const verdict = repeats.of(write);
    return verdict && isRepeated(verdict.repeat) ? [{ ...verdict, write }] : [];
  });
  return {
    ...examination,
    gaps: examination.gaps.map(describeGap),
    findings: findingsOf(examination, repeated, unchecked),
    spans,
  };
}
