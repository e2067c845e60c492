import type { TraceEvent } from '../../policy/event.ts';
import { callKey, comparable, type Recording } from './recording.ts';

/** The first place where a replay left its recording. Either side is absent if it had ended by then. */
export interface Divergence {
  recorded?: string | undefined;
  replayed?: string | undefined;
  /** The fields that differ, if both sides are the same call. */
  fields: { path: string; recorded: string; replayed: string }[];
}

/** Calls must come in the recorded order, except that those which ran side by side may be overtaken. */
export function findDivergence(before: Recording, after: Recording): Divergence | undefined {
  const waiting = wavesOf(before.calls);
  for (const replayed of after.calls) {
    const key = callKey(replayed);
    const match = takeNext(waiting, (event) => callKey(event) === key);
    if (!match) {
      const due = waiting[0]?.events ?? [];
      return divergence(due.find(({ name }) => name === replayed.name) ?? due[0], replayed);
    }
    if (outcomeOf(match) !== outcomeOf(replayed)) return divergence(match, replayed);
  }
  if (waiting[0]) return divergence(waiting[0].events[0], undefined);

  // The run comes last, since its result follows from its calls. Another recorder's run is not the guard's.
  if (!before.run || before.run.imported) return undefined;
  return after.run && outcomeOf(before.run) === outcomeOf(after.run)
    ? undefined
    : divergence(before.run, after.run);
}

/** Calls that ran side by side, or one that ran alone. */
interface Wave {
  events: TraceEvent[];
  hasBegun: boolean;
}

function wavesOf(calls: readonly TraceEvent[]): Wave[] {
  const waves: Wave[] = [];
  for (const [index, event] of calls.entries()) {
    // An imported trace does not say, so the tools of one model turn are taken to be side by side.
    const joins = event.imported
      ? event.kind === 'tool' && calls[index - 1]?.kind === 'tool'
      : event.parallel;
    const last = waves.at(-1);
    if (joins && last) last.events.push(event);
    else waves.push({ events: [event], hasBegun: false });
  }
  return waves;
}

function takeNext(waves: Wave[], matches: (event: TraceEvent) => boolean): TraceEvent | undefined {
  for (const [index, wave] of waves.entries()) {
    const at = wave.events.findIndex(matches);
    if (at >= 0) {
      const [event] = wave.events.splice(at, 1);
      wave.hasBegun = true;
      if (wave.events.length === 0) waves.splice(index, 1);
      return event;
    }
    if (!wave.hasBegun) break;
  }
  return undefined;
}

function outcomeOf({ kind, code, refused, result }: TraceEvent): string {
  if (refused && kind !== 'run') return `refused (${refused})`;
  return code === 'ok' && kind !== 'model' ? `${code} ${comparable(result)}` : code;
}

function divergence(recorded: TraceEvent | undefined, replayed: TraceEvent | undefined): Divergence {
  const line = (event: TraceEvent): string =>
    `${event.kind} ${event.name}${event.kind === 'model' ? '' : ` ${comparable(event.args)}`} → ${outcomeOf(event)}`;
  const isSameCall =
    recorded && replayed && recorded.kind === replayed.kind && recorded.name === replayed.name;
  return {
    recorded: recorded && line(recorded),
    replayed: replayed && line(replayed),
    fields: isSameCall ? differingFields(recorded, replayed) : [],
  };
}

function differingFields(before: TraceEvent, after: TraceEvent): Divergence['fields'] {
  const sides =
    before.code === 'ok' && after.code === 'ok' ? (['args', 'result'] as const) : (['args'] as const);
  return sides.flatMap((side) =>
    Object.keys({ ...before[side], ...after[side] })
      .map((field) => ({
        path: `${side}.${field}`,
        recorded: comparable(before[side][field]),
        replayed: comparable(after[side][field]),
      }))
      .filter(({ recorded, replayed }) => recorded !== replayed),
  );
}
