import { mapText } from '../../data.ts';
import { canonical } from '../../digest.ts';
import { bySeq, settled, type TraceEvent } from '../../policy/event.ts';
import { withoutSeal } from '../../policy/keyring.ts';
import type { StoredValue } from '../../policy/projection.ts';

/** The part of a trace that an agent plays again. */
export interface Recording {
  run: TraceEvent | undefined;
  /** The calls that the agent itself made, in order. What a tool did inside is not run again. */
  calls: TraceEvent[];
}

export function recordingOf(trace: readonly TraceEvent[]): Recording {
  const events = settled(trace).toSorted(bySeq);
  const spans = new Map(events.map((event) => [event.trace_id + event.span_id, event]));
  const insideCall = new Set<TraceEvent>();
  const wrappers = new Set<TraceEvent>();
  // A parent begins before its child, so one pass in order hands each answer down.
  const enclosingModel = new Map<TraceEvent, TraceEvent | undefined>();
  for (const event of events) {
    const parent = spans.get(event.trace_id + event.parent_id);
    if (!parent) continue;
    if (insideCall.has(parent) || parent.kind === 'tool' || (parent.kind === 'model' && !parent.imported))
      insideCall.add(event);
    const model = parent.kind === 'model' ? parent : enclosingModel.get(parent);
    enclosingModel.set(event, model);
    // Two libraries often record one model call, one inside the other.
    if (model?.imported && event.kind === 'model' && !insideCall.has(event)) wrappers.add(model);
  }
  return {
    run: events.find(({ kind }) => kind === 'run'),
    calls: events
      .filter(({ kind, input_required }) => (kind === 'model' || kind === 'tool') && !input_required)
      .filter((event) => !insideCall.has(event) && !wrappers.has(event)),
  };
}

/** Stored values as text that is equal when they are. A reference counts as its pseudonym. */
export function comparable(value: StoredValue | undefined): string {
  return canonical(mapText(value, withoutSeal));
}

/** Calls with the same key are the same call. Each model call is the next one. */
export function callKey({ kind, name, args }: Pick<TraceEvent, 'kind' | 'name' | 'args'>): string {
  return kind === 'model' ? kind : `${kind} ${name} ${comparable(args)}`;
}

/** The first attempts at the tools that the model call at this index asked for. */
export function askedBy(calls: readonly TraceEvent[], index: number): { name: string; event?: TraceEvent }[] {
  let next = index + 1;
  while (calls[next]?.kind === 'tool') next++;
  const following = calls.slice(index + 1, next).filter(({ retry_count }) => !retry_count);
  const asked = calls[index]?.asked;
  if (!asked) return following.map((event) => ({ name: event.name, event }));
  return asked.map((name) => {
    const at = following.findIndex((event) => event.name === name);
    return at < 0 ? { name } : { name, event: following.splice(at, 1)[0] };
  });
}
