import { count } from '../wording.ts';
import { settled, type TraceEvent } from './event.ts';

/** Something that capture lost. Where there is a gap, the agent may have done more than its trace shows. */
export type TraceGap =
  | { kind: 'missing-events'; count: number }
  /** Its file held something like a call or an answer, which could not be read. */
  | { kind: 'unplaced'; count: number }
  /** Only the model's client is traced, or the tools' spans were lost or follow no known convention. */
  | { kind: 'untraced-tools' }
  /** The pod was killed, the end was lost, or the run is still going. */
  | { kind: 'unfinished-run' }
  | { kind: 'unfinished-call'; spanId: string; name: string; effect: TraceEvent['effect'] };

/** What is missing from the events of one trace. */
export function gapsOf(trace: readonly TraceEvent[]): TraceGap[] {
  const events = settled(trace);
  const gaps: TraceGap[] = [];
  const isImported = events.some(({ imported }) => imported);
  const missing =
    missingInSeries(events) +
    (isImported ? missingParents(events) : missingNumbers(events.filter(({ proxied }) => !proxied)));
  if (missing > 0) gaps.push({ kind: 'missing-events', count: missing });
  const unplaced = events.filter((event) => event.unplaced).length;
  if (unplaced > 0) gaps.push({ kind: 'unplaced', count: unplaced });
  const calls = (): TraceEvent[] => events.filter(({ kind }) => kind === 'tool');
  if (
    (events.some(({ asks_write }) => asks_write) && calls().length === 0) ||
    events.some((event) => event.like_call && !isToldAmong(timeOf(event), calls().map(timeOf)))
  )
    gaps.push({ kind: 'untraced-tools' });

  const runs = events.filter(({ kind }) => kind === 'run');
  // A guarded call outside any run is a trace of its own, and has no parent.
  const isRunLost =
    !isImported && runs.length === 0 && events.every(({ parent_id }) => parent_id !== undefined);
  if ((isRunLost && events.length > 0) || runs.some(({ unfinished }) => unfinished))
    gaps.push({ kind: 'unfinished-run' });

  for (const { kind, unfinished, span_id: spanId, name, effect, unplaced: isMark, echo } of events) {
    if (unfinished && !isMark && !echo && kind !== 'run')
      gaps.push({ kind: 'unfinished-call', spanId, name, effect });
  }
  return gaps;
}

export function describeGap(gap: TraceGap): string {
  switch (gap.kind) {
    case 'missing-events':
      return `${count(gap.count, 'event is', 'events are')} missing`;
    case 'unplaced':
      return `${count(gap.count, 'part')} of its source could not be read, so a call or an answer may be missing`;
    case 'untraced-tools':
      return "a span asks for a tool or looks like a call, and no tool's span tells of that call";
    case 'unfinished-run':
      return 'the run has no recorded end, so its last calls may be missing';
    case 'unfinished-call':
      return `${gap.name} has no recorded end${gap.effect === 'write' ? ', and may have taken effect' : ''}`;
  }
}

/** A guard numbers its spans, and a run says how many it had. */
function missingNumbers(events: readonly TraceEvent[]): number {
  const expected = events.reduce((most, { seq, span_count = 0 }) => Math.max(most, seq + 1, span_count), 0);
  return expected - new Set(events.map(({ seq }) => seq)).size;
}

/** Each gateway numbers the calls that it adds to a trace. */
function missingInSeries(events: readonly TraceEvent[]): number {
  const lengths = new Map<string, number>();
  let seen = 0;
  for (const { proxied } of events) {
    if (!proxied) continue;
    seen++;
    lengths.set(proxied.series, Math.max(lengths.get(proxied.series) ?? 0, proxied.number + 1));
  }
  return [...lengths.values()].reduce((sum, length) => sum + length, 0) - seen;
}

/** Other recorders do not. A run's or a stage's parent may be in the caller's service, but a call's is lost. */
function missingParents(events: readonly TraceEvent[]): number {
  const spans = new Set(events.map(({ span_id }) => span_id));
  const calls = events.filter(({ kind }) => kind === 'model' || kind === 'tool');
  return new Set(calls.flatMap(({ parent_id }) => (parent_id && !spans.has(parent_id) ? [parent_id] : [])))
    .size;
}

export type SpanTime = [start: number, end: number];

export function timeOf({ started_at, duration_ms = 0 }: TraceEvent): SpanTime {
  return [started_at, started_at + duration_ms];
}

/** Whether a span that looks like a call lies around or inside one of these calls, and so is a part of it. */
export function isToldAmong(span: SpanTime, calls: readonly SpanTime[]): boolean {
  return calls.some((call) => holds(span, call) || holds(call, span));
}

/** Times are rounded to milliseconds. */
function holds([start, end]: SpanTime, inner: SpanTime): boolean {
  return inner[0] >= start - 1 && inner[1] <= end + 1;
}
