// The work that a guard turned away during an incident, and that has not succeeded since.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { groupBy } from '../batches.ts';
import type { WriteOutcome } from '../effects/repeats.ts';
import type { HaltReadServices } from '../halts/services.ts';
import { declared } from '../names.ts';
import { isDoneWrite } from '../policy/acts.ts';
import type { Refusal, TraceEvent } from '../policy/event.ts';
import type { StoredFields } from '../policy/projection.ts';
import type { Store } from '../store/database.ts';
import { purgedTracesIn } from '../store/kept-writes.ts';
import { END_OF_TIME } from '../store/trace-scope.ts';
import { readTraces, tracesIn, type Window } from '../store/traces.ts';
import { refusalsIn, spanKey } from '../store/writes.ts';
import { captureOf } from './capture.ts';
import { deliveryLagMs } from './delivery.ts';
import { effectId } from './effect.ts';
import type { Selection } from './effects.ts';
import { agentsOf, type Incident } from './incident.ts';
import { type Sum, sumsOf } from './reversing/sums.ts';
import { WindowWrites } from './window-writes.ts';

const TRACES_PER_READ = 100;

/** A write that was refused, or a job that was stopped before it came to any. */
export interface RefusedWork {
  id: string;
  /** When it was first refused, and how many of its refusals are on record. */
  at: number;
  tries: number;
  agent: string;
  /** Null: the run itself, or one of its reads or model calls, was refused. */
  tool: string | null;
  /** `repeat`: `once` held it back, behind a write of unknown outcome or for lack of an identity. */
  refused: Refusal;
  /** Another try at it was sent, and nobody knows whether that took effect. */
  mayBeDone: boolean;
  trace: string;
  /** What the policy keeps of the write's arguments, and of its run's input. */
  args: StoredFields;
  input: StoredFields;
}

export interface RefusedList {
  effects: RefusedWork[];
  /** For each tool, how many of these are its writes, and what their numbers add up to. */
  amounts: { tool: string; writes: number; sums: Sum[] }[];
  /** False where a refusal, or a later success, may not have been recorded. */
  complete: boolean;
  missing: string[];
}

/** A halt outlasts the window, so this reads on to the incident's end. */
export async function refusedIn(
  sources: HaltReadServices,
  incident: Incident,
  { ids = [], tool }: Selection,
): Promise<RefusedList> {
  const period = { since: incident.windowStart, until: incident.endedAt ?? END_OF_TIME };
  const [all, missing]: [RefusedWork[][], string[]] = [[], []];
  for (const agent of agentsOf(incident)) {
    const deliveredBy =
      incident.endedAt ?? Math.max(incident.openedAt, Date.now() - deliveryLagMs(sources, agent));
    missing.push(...(await captureOf(sources, incident, agent, { ...period, deliveredBy })).missing);
    if (!(await purgedTracesIn(sources.store, agent, period).next()).done)
      missing.push(`Traces of ${agent} were purged, with any refusal or success that they held.`);
    all.push(await stillUndone(sources, incident, agent, await refusalsOf(sources.store, agent, period)));
  }
  const effects = all
    .flat()
    .filter((work) => (ids.length === 0 || ids.includes(work.id)) && (tool ?? work.tool) === work.tool);
  const amounts = [...groupBy(effects, (work) => work.tool)].flatMap(([name, works]) =>
    name === null
      ? []
      : {
          tool: name,
          writes: works.length,
          sums: sumsOf(declared(sources.project.config.tools, name), works).filter(({ field }) =>
            field.startsWith('args.'),
          ),
        },
  );
  return {
    amounts,
    effects: effects.toSorted((a, b) => a.at - b.at),
    complete: missing.length === 0,
    missing,
  };
}

async function refusalsOf(store: Store, agent: string, period: Window): Promise<TraceEvent[]> {
  const [refusals, ids]: [TraceEvent[], string[]] = [[], []];
  const read = async (): Promise<void> => {
    for (const event of ids.length > 0 ? await refusalsIn(store, agent, ids.splice(0)) : [])
      refusals.push(event);
    await nextTurn();
  };
  for await (const { id } of tracesIn(store, agent, period))
    if (ids.push(id) === TRACES_PER_READ) await read();
  await read();
  return refusals
    .filter(({ refused }) => !refused?.startsWith('replay'))
    .filter(({ started_at }) => started_at >= period.since && started_at <= period.until)
    .toSorted((a, b) => a.started_at - b.started_at);
}

async function stillUndone(
  sources: HaltReadServices,
  incident: Incident,
  agent: string,
  all: TraceEvent[],
): Promise<RefusedWork[]> {
  const refusals = all.filter((one) => !isDoneAlready(one));
  if (refusals.length === 0) return [];
  const tries = await triesAt(sources, incident, agent, refusals, all.filter(isDoneAlready));
  const runs = await runsOf(sources.store, agent, incident.windowStart, refusals);
  const jobsWithWrites = new Set(refusals.filter(isWrite).map(jobOf));
  const relevant = refusals.filter((one) => isWrite(one) || !jobsWithWrites.has(jobOf(one)));
  return [...groupBy(relevant, workOf).values()].flatMap((alike) => {
    const sent = alike
      .slice(0, 1)
      .flatMap(identitiesOf)
      .flatMap((identity) => tries.get(identity) ?? []);
    const doneAt = lastStartOf(sent.filter(({ outcome }) => outcome === 'ok'));
    // With no `workId`, what is refused after a success is new work.
    const group = alike.filter(({ work_id, started_at }) => work_id !== undefined || started_at > doneAt);
    const [first] = group;
    if (!first?.refused) return [];
    // An earlier write of the identity was for other work, unless it is this job's or `once` held this back behind it.
    const isHeldBack =
      first.refused === 'repeat' && declared(sources.project.config.tools, first.name)?.once !== 'job';
    const earlier = sent.filter(({ event }) => isHeldBack && event.started_at < first.started_at);
    const since = earlier.length > 0 ? lastStartOf(earlier) : first.started_at;
    const same = sent.filter(
      ({ event }) => event.started_at >= since || group.some((one) => jobOf(one) === jobOf(event)),
    );
    const isDone =
      identitiesOf(first).length > 0
        ? same.some(({ outcome }) => outcome === 'ok')
        : (runs.succeededAt.get(jobOf(first)) ?? -1) >= first.started_at;
    if (isDone) return [];
    const { started_at: at, refused, trace_id: trace } = first;
    return {
      id: effectId(spanKey(first)),
      at,
      tries: group.length,
      agent,
      tool: isWrite(first) ? first.name : null,
      refused,
      mayBeDone: same.some(({ outcome }) => outcome === 'unknown'),
      trace,
      args: first.kind === 'run' ? {} : first.args,
      input: runs.inputs.get(trace) ?? {},
    };
  });
}

type Try = { event: TraceEvent; outcome: WriteOutcome };

function lastStartOf(tries: readonly Try[]): number {
  return tries.reduce((last, { event }) => Math.max(last, event.started_at), -1);
}

/**
 * The writes that were sent with the identities of these refusals, as the service's records have settled them.
 * @param done The tries that `once` found done already, which count as successes.
 */
async function triesAt(
  sources: HaltReadServices,
  incident: Incident,
  agent: string,
  refusals: readonly TraceEvent[],
  done: readonly TraceEvent[],
): Promise<Map<string, Try[]>> {
  const wanted = new Set(refusals.flatMap(identitiesOf));
  const tries: (Try & { identity: string })[] = [];
  function add(event: TraceEvent, outcome: WriteOutcome): void {
    for (const identity of identitiesOf(event))
      if (wanted.has(identity)) tries.push({ identity, event, outcome });
  }
  for (const event of done) add(event, 'ok');
  const writes = await WindowWrites.open(sources, { ...incident, windowEnd: null });
  for await (const page of writes.of(agent))
    for (const { event, effect } of page)
      add(event, effect.disposition === 'no-effect' ? 'failed' : effect.outcome);
  return groupBy(tries, ({ identity }) => identity);
}

/** The input of each run that met a refusal, and when each of their jobs last ran to its end without one. */
async function runsOf(
  store: Store,
  agent: string,
  since: number,
  refusals: readonly TraceEvent[],
): Promise<{ inputs: Map<string, StoredFields>; succeededAt: Map<string, number> }> {
  const jobs = new Set(refusals.filter((one) => identitiesOf(one).length === 0).map(jobOf));
  const ids = refusals.map(({ trace_id }) => trace_id);
  for await (const { id, work_id } of jobs.size > 0
    ? tracesIn(store, agent, { since, until: END_OF_TIME })
    : [])
    if (jobs.has(work_id ?? id)) ids.push(id);
  const runs = { inputs: new Map<string, StoredFields>(), succeededAt: new Map<string, number>() };
  for await (const trace of readTraces(store, { ids, agent })) {
    const run = trace.find(({ kind }) => kind === 'run');
    if (run) runs.inputs.set(run.trace_id, run.args);
    // An agent can be told of a refusal, and still answer "Done".
    const lastRefusal = trace.findLast((event) => event.refused && !isDoneAlready(event));
    const isClean =
      !lastRefusal ||
      trace.some(
        (event) => isDoneWrite(event) && event.name === lastRefusal.name && event.seq > lastRefusal.seq,
      );
    if (run?.code === 'ok' && isClean)
      runs.succeededAt.set(
        jobOf(run),
        Math.max(runs.succeededAt.get(jobOf(run)) ?? 0, run.started_at + (run.duration_ms ?? 0)),
      );
  }
  return runs;
}

function isDoneAlready({ refused, earlier }: TraceEvent): boolean {
  return refused === 'repeat' && earlier === 'done';
}

function isWrite({ effect }: TraceEvent): boolean {
  return effect === 'write';
}

function jobOf({ work_id, trace_id }: TraceEvent): string {
  return work_id ?? trace_id;
}

function identitiesOf({ name, identity, second_identity }: TraceEvent): string[] {
  return [identity, second_identity].flatMap((one) => (one === undefined ? [] : [`${name} ${one}`]));
}

/** Equal for the tries at one piece of work. With no `workId`, each delivery has a trace of its own. */
function workOf(event: TraceEvent): string {
  const [identity] = identitiesOf(event);
  return identity ? `${identity} ${event.work_id}` : `${isWrite(event) && event.name} ${jobOf(event)}`;
}
