// Whether the list of an agent's writes is whole. Each sentence stays the same between readings.
import { actsOf } from '../policy/acts.ts';
import type { TraceEvent } from '../policy/event.ts';
import { type TraceGap, gapsOf } from '../policy/gaps.ts';
import { PSEUDONYM } from '../policy/keyring.ts';
import type { Store } from '../store/database.ts';
import type { TraceRow } from '../store/event-tables.ts';
import { readTraces, tracesIn, type Window } from '../store/traces.ts';
import type { StoredWrite } from '../store/writes.ts';
import { count, someOf } from '../wording.ts';
import { outcomeOf } from './repeats.ts';

const MAX_NAMES = 10;

export interface TraceGaps {
  isTraced: boolean;
  /** Traces that ended, and lack a part. */
  broken: string[];
  /** Traces that have no end, and that no replica vouches for. */
  endless: string[];
}

/**
 * The traces of a window that capture lost part of.
 * @param isVouchedFor Whether a replica reports that it has lost nothing of a run that has yet to end.
 */
export async function traceGapsIn(
  store: Store,
  agent: string,
  window: Window,
  isVouchedFor: (trace: TraceRow) => boolean,
): Promise<TraceGaps> {
  const isTraced = !(await tracesIn(store, agent, window).next()).done;
  const found: TraceGaps = { isTraced, broken: [], endless: [] };
  const doubtful = new Map<string, TraceRow>();
  for await (const row of tracesIn(store, agent, window, 'not-known-whole')) doubtful.set(row.id, row);
  for await (const trace of readTraces(store, { ids: [...doubtful.keys()] })) {
    const row = doubtful.get(trace[0]?.trace_id ?? '');
    const gaps = gapsOf(trace);
    if (!row || gaps.length === 0) continue;
    if (!mayBeRunning(trace, gaps)) found.broken.push(row.id);
    else if (!isVouchedFor(row)) found.endless.push(row.id);
  }
  return found;
}

/** A guard numbers a call when it begins and sends a read when it ends, so a run under way has holes too. */
function mayBeRunning(trace: readonly TraceEvent[], gaps: readonly TraceGap[]): boolean {
  if (trace.some(({ imported }) => imported)) return false;
  return (
    gaps.some(({ kind }) => kind === 'unfinished-run') || gaps.every(({ kind }) => kind === 'unfinished-call')
  );
}

export function describeGaps(agent: string, { broken, endless }: TraceGaps): string[] {
  const some = (ids: string[]): string => someOf(ids.toSorted(), 3);
  return [
    ...(broken.length > 0
      ? [
          `Capture has gaps in ${count(broken.length, 'trace')} of ${agent}, so writes may be missing: ${some(broken)}.`,
        ]
      : []),
    // With no count, since runs that are under way come and go.
    ...(endless.length > 0
      ? [`A run of ${agent} has no recorded end, so its last writes may be missing.`]
      : []),
  ];
}

/** Collects, write by write, the reasons that a repeat among them could go unseen. */
export class Unchecked {
  readonly #withoutIdentity = new Set<string>();
  readonly #withoutJob = new Set<string>();
  readonly #actsByIdentity = new Map<string, string>();
  /** The ids of the keys that each sender had, once for each set. */
  readonly #keyrings = new Map<string, string[]>();

  add({ event, act }: StoredWrite): void {
    if (outcomeOf(event) === 'failed') return;
    const tool = PSEUDONYM.test(event.name) ? 'an undeclared tool' : event.name;
    if (act === null) {
      this.#withoutIdentity.add(tool);
      return;
    }
    this.addKeysOf(event);
    if (!hasJob(event, act)) {
      const identity = `${event.name} ${event.identity}`;
      if ((this.#actsByIdentity.get(identity) ?? act) !== act) this.#withoutJob.add(tool);
      this.#actsByIdentity.set(identity, act);
    }
  }

  addKeysOf({ work_id, second_work_id }: TraceEvent): void {
    // A purge leaves a job's pseudonym its shape, under no key.
    const ids = [work_id, second_work_id]
      .flatMap((id) => id?.split('_')[1] ?? [])
      .filter((id) => id !== '000000');
    if (ids.length > 0) this.#keyrings.set(ids.join(), ids);
  }

  describe(agent: string): string[] {
    const writesTo = (tools: Set<string>): string =>
      `Writes of ${agent} to ${someOf([...tools].toSorted(), MAX_NAMES)}`;
    const keyrings = [...this.#keyrings.values()];
    const apart = keyrings.filter((ids) => keyrings.some((other) => !other.some((id) => ids.includes(id))));
    const keys = [...new Set(apart.flat())].toSorted();
    return [
      this.#withoutIdentity.size > 0 &&
        `${writesTo(this.#withoutIdentity)} have no identity, so they were not checked for repeats.`,
      this.#withoutJob.size > 0 &&
        `${writesTo(this.#withoutJob)} share an identity across traces that name no job, so they may be repeats.`,
      keys.length > 0 &&
        `Writes of ${agent} were made under different pseudonym keys (${keys.join(', ')}), and were not checked against each other.`,
    ].filter((sentence) => sentence !== false);
  }
}

function hasJob(write: TraceEvent, act: string): boolean {
  return write.work_id !== undefined || !actsOf(write).includes(act);
}
