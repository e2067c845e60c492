import { canonical } from '../../policy/digest.ts';
import { bySeq, type TraceEvent } from '../../policy/event.ts';
import type { Verdict } from '../../policy/verdict.ts';
import { standIns } from './stand-ins.ts';

/** The first place where a replay left its recording. Either side is absent if it had ended by then. */
export interface Divergence {
  recorded?: string | undefined;
  replayed?: string | undefined;
}

export interface ReplayResult {
  verdict: Verdict;
  /** The replay's own trace id. Absent if the agent never started a guarded run. */
  traceId: string | undefined;
  events: TraceEvent[];
  /** The tools whose writes were refused, once for each call. */
  refusedWrites: string[];
  divergence: Divergence | undefined;
  /** What a pass does not prove. */
  caveats: string[];
}

/** Judges a replay by its events alone, since the agent may have swallowed every error. */
export function compare(recording: readonly TraceEvent[], replayed: readonly TraceEvent[]): ReplayResult {
  const events = replayed.toSorted(bySeq);
  const [before, after] = [story(recording), story(events)];
  const longer = before.length > after.length ? before : after;
  const index = longer.findIndex((_line, at) => before[at] !== after[at]);
  const refusedWrites = events.filter(({ refused }) => refused === 'replay-write').map(({ name }) => name);
  const ignored = recording.filter(
    (event) => event.kind === 'tool' && (event.undeclared_args > 0 || event.dropped.some(isArgument)),
  );
  const hasDiverged = events.length > 0 && index >= 0;
  return {
    verdict: events.length === 0 ? 'inconclusive' : hasDiverged ? 'fail' : 'pass',
    traceId: events[0]?.trace_id,
    events,
    refusedWrites,
    divergence: hasDiverged ? { recorded: before[index], replayed: after[index] } : undefined,
    caveats: [
      ...[...new Set(ignored.map(({ name }) => name))].map(
        (tool) => `Calls to ${tool} were matched without the arguments that the policy drops.`,
      ),
      "A replay does not test the model's randomness, the clock, or what the tools would answer today.",
    ],
  };
}

/** A trace as one comparable line an event. The run comes last, since its result follows from its calls. */
function story(events: readonly TraceEvent[]): string[] {
  const ordered = events.toSorted(
    (a, b) => Number(a.kind === 'run') - Number(b.kind === 'run') || bySeq(a, b),
  );
  return ordered.map(({ kind, name, args, code, refused, result }) => {
    const outcome = refused ? `refused (${refused})` : `${code} ${canonical(standIns(result))}`;
    return `${kind} ${name} ${canonical(standIns(args))} → ${outcome}`;
  });
}

function isArgument(path: string): boolean {
  return path.startsWith('args.');
}
