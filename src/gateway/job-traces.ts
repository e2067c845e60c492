// A gateway never learns when a job begins or ends, and other gateways may carry calls of the same job. So a job's
// trace has no run: its id follows from the job's name, and each call is a root that any gateway can add.
import { randomHex, Trace } from '../guard/trace.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { EventBuilder, Job, SpanPosition } from '../policy/event-builder.ts';
import { RecentMap } from '../recent-map.ts';
import type { JobNames } from './job.ts';

const REMEMBERED_JOBS = 5000;

/** The calls of one job that this gateway has carried. They are numbered, so that a lost one shows. */
interface Series {
  id: string;
  traceId: string;
  length: number;
  underWay: number;
}

/** Gives each call its place in its job's trace. A job that was forgotten only starts a new series. */
export class JobTraces {
  readonly #agent: string;
  readonly #series = new RecentMap<Series>(REMEMBERED_JOBS);

  constructor(agent: string) {
    this.#agent = agent;
  }

  open(names: JobNames, builder: EventBuilder, emit: (event: TraceEvent) => void, job: Job): CallTrace {
    return new CallTrace(builder, emit, job, this.#seriesOf(names, builder));
  }

  #seriesOf({ traceId, workId }: JobNames, builder: EventBuilder): Series {
    const name = traceId ?? (workId && `job of ${this.#agent} ${workId}`);
    if (!name) return newSeries(undefined);
    return this.#series.obtain(name, () => newSeries(traceId ?? builder.hiddenId(name)?.slice(0, 32)));
  }
}

function newSeries(traceId: string | undefined): Series {
  return { id: randomHex().slice(0, 8), traceId: traceId ?? randomHex(), length: 0, underWay: 0 };
}

let lastSeq = 0;

/** One call's view of its job's trace. */
export class CallTrace extends Trace {
  readonly #series: Series;

  constructor(builder: EventBuilder, emit: (event: TraceEvent) => void, job: Job, series: Series) {
    const isParallel = series.underWay++ > 0;
    let proxied: TraceEvent['proxied'];
    // It is numbered when it is first sent, so neither a slow read nor a refusal that is left out makes a hole.
    const numbered = (event: TraceEvent): void => {
      event.proxied = proxied ??= { series: series.id, number: series.length++ };
      if (isParallel) event.parallel = true;
      emit(event);
    };
    super(builder, numbered, job, series.traceId);
    this.#series = series;
  }

  override nextPlace(): Pick<SpanPosition, 'span_id' | 'seq'> {
    lastSeq = Math.max(lastSeq + 1, Date.now() * 1000);
    return { span_id: randomHex().slice(16), seq: lastSeq };
  }

  /** The call is over. */
  close(): void {
    this.#series.underWay--;
  }
}
