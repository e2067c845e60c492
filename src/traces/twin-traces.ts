// Libraries that share no context each give one run a trace of its own, with every call in both.
import { InputError } from '../errors.ts';
import type { TraceEvent } from '../policy/event.ts';
import { areSimultaneous, mayBeOneCall } from '../policy/spans/echoes.ts';
import { RecentMap } from '../recent-map.ts';
import type { ReadRecord } from './read-files.ts';

const MAX_RECENT_SECONDS = 5000;
/** Of one tool's calls that one library recorded in one second. */
const MAX_CALLS = 100;

/**
 * Finds the pairs of traces in which two libraries seem to tell of one call. Both are kept, since they may be
 * two runs that made the same write.
 */
export class TwinTraces {
  /** By tool and second, and then by recorder. */
  readonly #calls = new RecentMap<Map<string, TraceEvent[]>>(MAX_RECENT_SECONDS);
  /** Each trace with each of its recorders. */
  readonly #recorded = new Set<string>();
  readonly #twins = new Map<
    string,
    { call: TraceEvent; twin: TraceEvent; file: string; line: number | undefined }
  >();

  add({ file, line }: ReadRecord, call: TraceEvent): void {
    const { kind, recorder, trace_id, name, started_at } = call;
    if (kind !== 'tool' || !recorder) return;
    this.#recorded.add(`${trace_id} ${recorder}`);
    const second = Math.floor(started_at / 1000);
    for (const near of [second - 1, second, second + 1]) {
      for (const [other, calls] of this.#calls.get(`${name} ${near}`) ?? []) {
        const twin = other !== recorder && calls.find((one) => areTwins(call, one));
        if (twin) this.#twins.set([trace_id, twin.trace_id].toSorted().join(), { call, twin, file, line });
      }
    }
    const byRecorder = this.#calls.obtain(`${name} ${second}`, () => new Map());
    const calls = byRecorder.get(recorder) ?? [];
    if (calls.push(call) > MAX_CALLS) calls.shift();
    byRecorder.set(recorder, calls);
  }

  /** One error for each pair, once every file has been read. Libraries that meet in a trace do share a context. */
  end(): ReadRecord[] {
    const meet = (a: TraceEvent, b: TraceEvent): boolean => this.#recorded.has(`${a.trace_id} ${b.recorder}`);
    return [...this.#twins.values()].flatMap(({ call, twin, file, line }) => {
      if (meet(call, twin) || meet(twin, call)) return [];
      const cause = `two libraries recorded the same call at the same time, in the traces ${twin.trace_id} and ${call.trace_id}. Both are stored, so one run may be counted twice. Export the spans of only one library`;
      return { file, line, found: [new InputError(cause)] };
    });
  }
}

function areTwins(a: TraceEvent, b: TraceEvent): boolean {
  return a.trace_id !== b.trace_id && areSimultaneous(a, b) && mayBeOneCall(a, b);
}
