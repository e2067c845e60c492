import { InputError } from '../../errors.ts';
import { sha256 } from '../../digest.ts';
import type { TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';
import { UNDECLARED } from '../../policy/lookup.ts';
import { storedId } from '../../policy/spans/raw-span.ts';

export interface UnplacedAt {
  traceId: string;
  /** Tells it from the trace's others, and is the same when the file is read again. Only its digest is kept. */
  key: string;
  /** The id that it would have had as a span, if it has one. */
  spanId?: string | undefined;
  /** Microseconds since 1970: its own time. Without it, it takes that of a neighbour in its trace. */
  start?: number | undefined;
  agent?: string | undefined;
  /** Needed only if it is not on the line that is being read. */
  line?: number | undefined;
}

/**
 * A block, span or reply that looks like a call or an answer, and that its reader cannot place. It is
 * reported as a bad line is, and its trace gets a gap. `cause` quotes nothing of it.
 */
export class Unplaced extends InputError {
  readonly place: UnplacedAt;

  constructor(cause: string, place: UnplacedAt) {
    super(cause);
    this.place = place;
  }
}

/** A vendor's span that cannot be read. Its trace, if it names one, is incomplete. */
export function unreadSpan(
  cause: string,
  span: Pick<UnplacedAt, 'spanId' | 'start' | 'agent'> & { traceId: string | undefined },
): InputError {
  const { traceId, spanId, start, agent } = span;
  return traceId
    ? new Unplaced(cause, { traceId, spanId, key: `${cause} ${start}`, start, agent })
    : new InputError(cause);
}

/**
 * The event that marks a trace as incomplete.
 * @param startOf When a neighbour in the stored trace began.
 */
export function markOf(
  { place }: Unplaced,
  builder: EventBuilder,
  startOf: (trace: string) => number | undefined,
): TraceEvent | undefined {
  const { traceId, key, spanId = sha256(`unplaced ${key}`).slice(0, 16), agent } = place;
  try {
    const trace = storedId(traceId, 32, builder);
    const start = place.start ?? (startOf(trace) ?? Date.now()) * 1000;
    return builder.finish(
      builder.begin({ kind: 'stage', name: UNDECLARED, agent }),
      {
        trace_id: trace,
        span_id: storedId(spanId, 16, builder),
        seq: start,
        started_at: Math.floor(start / 1000),
        imported: true,
        unplaced: true,
      },
      { code: 'ok', unfinished: true },
    );
  } catch (cause) {
    // With no key to hide its id, the rest of the trace is refused too.
    if (cause instanceof InputError) return undefined;
    throw cause;
  }
}
