import { setImmediate as nextTurn } from 'node:timers/promises';
import { NotFoundError } from '../errors.ts';
import type { TraceEvent } from '../policy/event.ts';
import { highestSensitivity, type Sensitivity } from '../policy/policy.ts';
import type { Caller, Purpose } from '../roles.ts';
import { auditAlone } from '../store/audit.ts';
import type { Store } from '../store/database.ts';
import { highestClassOf, readEvents, readTraces, type TraceFilter } from '../store/traces.ts';
import { checkClearance, clearedFor, type TraceRight } from './clearance.ts';
import type { Services } from './context.ts';

const CLASSES_PER_TURN = 20;

/** One request's read of traces. */
interface TraceRead {
  ceiling: Sensitivity;
  /** The traces that the caller is cleared for. */
  traces(filter: TraceFilter): AsyncGenerator<TraceEvent[]>;
  /** Puts the highest class that was read on record. Call it before answering. */
  record(classes?: Sensitivity[]): Promise<void>;
  withheld(): Withheld;
}

export interface Withheld {
  /** Traces that were left out, since their class is above the caller's. */
  withheld?: number;
}

/** Refuses the request if it names a trace that the caller is not cleared for. */
export async function beginTraceRead(
  {
    services,
    caller,
    query: { purpose },
  }: { services: Services; caller: Caller; query: { purpose: Purpose } },
  right: TraceRight,
  named: string[] = [],
): Promise<TraceRead> {
  const { store } = services;
  const needed: Sensitivity[] = ['public'];
  for (const id of named) {
    const sensitivity = await highestClassOf(store, [id]);
    if (!sensitivity) throw noSuchTrace(id);
    if (needed.push(sensitivity) % CLASSES_PER_TURN === 0) await nextTurn();
  }
  await checkClearance(services, caller, right, highestSensitivity(needed), purpose);
  const cleared = clearedFor(services, caller, right);
  const seen = new Set<Sensitivity>();
  let withheld = 0;
  return {
    ceiling: highestSensitivity(cleared),
    async *traces(filter) {
      for await (const trace of readTraces(store, filter)) {
        const sensitivity = classOf(trace);
        if (cleared.includes(sensitivity)) {
          seen.add(sensitivity);
          yield trace;
        } else withheld++;
      }
    },
    record(classes = [...seen]) {
      const object = classes.length > 0 ? highestSensitivity(classes) : null;
      return auditAlone(store, { actor: caller.name, action: right, object, purpose });
    },
    withheld: () => (withheld > 0 ? { withheld } : {}),
  };
}

export async function traceById(store: Store, id: string): Promise<TraceEvent[]> {
  const events = await readEvents(store, { ids: [id] });
  if (events.length === 0) throw noSuchTrace(id);
  return events;
}

export function classOf(trace: readonly TraceEvent[]): Sensitivity {
  return highestSensitivity(trace.map(({ sensitivity }) => sensitivity));
}

function noSuchTrace(id: string): NotFoundError {
  return new NotFoundError(`There is no trace ${id}.`, { hint: '`firebreak traces list` shows the ids.' });
}
