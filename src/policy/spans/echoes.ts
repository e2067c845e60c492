// Several spans may tell of one tool call: a framework's, an MCP client's and its server's. The one nearest
// the service stays the call, since a retry below a span is another write. The others are its echoes.
import type { TraceEvent } from '../event.ts';
import { PSEUDONYM } from '../keyring.ts';
import { highestSensitivity } from '../policy.ts';
import { UNDECLARED } from '../lookup.ts';

/** How far above a span its echo is looked for. */
const MAX_LEVELS = 32;
/** Durations are rounded to milliseconds. */
const ROUNDING_MICROS = 500;

/** A span with no echo inside it, followed by its echoes, nearest first. */
type Telling = [TraceEvent, ...TraceEvent[]];

/**
 * The new form of each span of one trace that has to change for every call to count once. The calls that
 * result are the same in whichever order, and in however many steps, the spans are given.
 */
export function foldEchoes(trace: readonly TraceEvent[]): Map<TraceEvent, TraceEvent> {
  const changes = new Map<TraceEvent, TraceEvent>();
  if (!mayHaveEchoes(trace)) return changes;
  const byId = new Map(trace.map((span) => [span.span_id, span]));
  // An echo whose call is not at hand stays as it is.
  const spans = trace
    .filter(({ recorder, echo }) => recorder && (!echo || byId.has(echo.of)))
    .toSorted((a, b) => a.seq - b.seq || a.span_id.localeCompare(b.span_id));
  const ends = spans.filter(({ opening }) => !opening);
  const tellings = joinBeside(joinNested(ends, byId), byId);
  joinOpenings(
    spans.filter(({ opening }) => opening),
    tellings,
  );

  const echoed = new Map<TraceEvent, number>();
  for (const echo of tellings.flatMap((telling) => telling.slice(1)))
    echoed.set(echo, (echoed.get(echo) ?? 0) + 1);
  for (const [span, ...echoes] of tellings.toReversed()) {
    let call = asCall(span);
    for (const echo of echoes) {
      call = completed(call, asCall(echo), echoed.get(echo) === 1);
      changes.set(echo, asEcho(echo, span));
    }
    changes.set(span, call);
  }
  for (const [span, changed] of changes) if (changed === span) changes.delete(span);
  return changes;
}

/** Clears most traces at a glance: one recorder, and one call after another. */
function mayHaveEchoes(trace: readonly TraceEvent[]): boolean {
  const spans = trace.filter(({ recorder }) => recorder).toSorted((a, b) => a.seq - b.seq);
  return spans.some((span, index) => {
    const before = spans[index - 1];
    if (!before) return false;
    const isLinked = span.parent_id === before.span_id || before.parent_id === span.span_id;
    const isMarked = span.echo ?? before.echo ?? span.opening ?? before.opening;
    return (
      isLinked || isMarked !== undefined || span.recorder !== before.recorder || span.seq <= endOf(before)
    );
  });
}

function joinNested(spans: readonly TraceEvent[], byId: Map<string, TraceEvent>): Telling[] {
  const candidates = new Set(spans);
  const outerOf = new Map<TraceEvent, TraceEvent>();
  for (const span of spans) {
    for (const outer of ancestorsOf(span, byId)) {
      // What an agent inside a tool does is its own act.
      if (outer.kind === 'run' || outer.kind === 'model') break;
      // Two recorders may each have made up an id.
      const hasOtherId = differ(span.call_id, outer.call_id) && span.recorder === outer.recorder;
      if (!candidates.has(outer) || hasOtherId || !mayBeOneCall(span, outer)) continue;
      outerOf.set(span, outer);
      break;
    }
  }
  const outers = new Set(outerOf.values());
  return spans
    .filter((span) => !outers.has(span))
    .map((span) => {
      const telling: Telling = [span];
      for (let outer = outerOf.get(span); outer && !telling.includes(outer); outer = outerOf.get(outer))
        telling.push(outer);
      return telling;
    });
}

/**
 * Libraries that do not share a context record one call side by side, and so it looks while the spans
 * between a client and its server are on their way. One recorder tells of a call once, so its spans never join.
 */
function joinBeside(tellings: readonly Telling[], byId: Map<string, TraceEvent>): Telling[] {
  if (new Set(tellings.flat().map(({ recorder }) => recorder)).size < 2) return [...tellings];
  const joined = new Set<Telling>();
  let open: Telling[] = [];
  for (const telling of tellings) {
    const [span] = telling;
    open = open.filter((other) => other.some((part) => endOf(part) >= span.seq));
    const partner = open.find(
      (other) =>
        other.some((a) => telling.some((b) => areSimultaneous(a, b))) &&
        other.every((a) =>
          telling.every((b) => a.recorder !== b.recorder && !differ(a.call_id, b.call_id)),
        ) &&
        mayBeOneCall(other[0], span) &&
        !ancestorsOf(span, byId).includes(other[0]),
    );
    let whole = telling;
    if (partner) {
      joined.delete(partner);
      open = open.filter((other) => other !== partner);
      whole = lengthOf(span) <= lengthOf(partner[0]) ? [...telling, ...partner] : [...partner, ...telling];
    }
    joined.add(whole);
    open.push(whole);
  }
  return [...joined];
}

/** A span that says only that a call began belongs to the next that says how it ended. */
function joinOpenings(openings: readonly TraceEvent[], tellings: readonly Telling[]): void {
  const taken = new Set(openings.map(({ echo }) => echo?.of));
  for (const opening of openings) {
    const telling = tellings.find(([end]) =>
      opening.echo
        ? end.span_id === opening.echo.of
        : !taken.has(end.span_id) && end.seq >= opening.seq && mayBeOneCall(opening, end),
    );
    telling?.push(opening);
    taken.add(telling?.[0].span_id);
  }
}

function ancestorsOf(span: TraceEvent, byId: Map<string, TraceEvent>): TraceEvent[] {
  const ancestors: TraceEvent[] = [];
  let above = byId.get(span.parent_id ?? '');
  for (; above && above !== span && ancestors.length < MAX_LEVELS; above = byId.get(above.parent_id ?? ''))
    ancestors.push(above);
  return ancestors;
}

export function mayBeOneCall(a: TraceEvent, b: TraceEvent): boolean {
  // Each declared agent keeps its own account of a call, so that neither's review lacks the write.
  if (a.agent !== b.agent && !isHidden(a.agent) && !isHidden(b.agent)) return false;
  if (a.call_id && a.call_id === b.call_id) return true;
  if (a.name !== b.name) return false;
  if (a.identity && b.identity) return a.identity === b.identity;
  return Object.entries(a.args).every(
    ([field, value]) => !differ(JSON.stringify(value), JSON.stringify(b.args[field])),
  );
}

function differ(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && b !== undefined && a !== b;
}

/** The middle of one lies within the other, which a call that merely follows it cannot do. */
export function areSimultaneous(a: TraceEvent, b: TraceEvent): boolean {
  const [short, long] = lengthOf(a) <= lengthOf(b) ? [a, b] : [b, a];
  const middle = short.seq + (short.duration_ms ?? 0) * 500;
  return middle >= long.seq - ROUNDING_MICROS && middle <= endOf(long);
}

function lengthOf({ unfinished, duration_ms = 0 }: TraceEvent): number {
  return unfinished ? Infinity : duration_ms;
}

function endOf({ seq, duration_ms = 0 }: TraceEvent): number {
  return seq + duration_ms * 1000 + ROUNDING_MICROS;
}

function isHidden(name: string): boolean {
  return name === UNDECLARED || PSEUDONYM.test(name);
}

function asEcho(span: TraceEvent, call: TraceEvent): TraceEvent {
  if (span.echo?.of === call.span_id) return span;
  const { effect = 'write', unfinished, ...rest } = asCall(span);
  const outcome = span.opening ? { code: 'ok' as const } : unfinished && { unfinished };
  return { ...rest, ...outcome, kind: 'stage', echo: { of: call.span_id, effect } };
}

function asCall(span: TraceEvent): TraceEvent {
  const { echo, ...rest } = span;
  return echo ? { ...rest, kind: 'tool', effect: echo.effect } : span;
}

/**
 * A call with what only its echo recorded.
 * @param isOwn Whether the echo tells of this call alone. One around a retry has a single result for both.
 */
function completed(call: TraceEvent, echo: TraceEvent, isOwn: boolean): TraceEvent {
  const gains: Partial<TraceEvent> = {};
  const isRenamed = isHidden(call.name) && !isHidden(echo.name);
  const takes = (side: 'args' | 'result'): void => {
    const isOfSide = (path: string): boolean => path.startsWith(side);
    const others = (gains.dropped ?? call.dropped).filter((path) => !isOfSide(path));
    gains.dropped = [...others, ...echo.dropped.filter(isOfSide)].toSorted();
    gains[side] = echo[side];
    gains[`undeclared_${side}`] = echo[`undeclared_${side}`];
  };
  const lacks = (side: 'args' | 'result'): boolean =>
    isRenamed || (call.name === echo.name && call.dropped.includes(side) && !echo.dropped.includes(side));

  if (isRenamed) Object.assign(gains, { name: echo.name, effect: echo.effect });
  if (isHidden(call.agent) && call.agent !== echo.agent && !isHidden(echo.agent)) gains.agent = echo.agent;
  if (lacks('args') || (!call.identity && echo.identity && call.name === echo.name)) {
    takes('args');
    Object.assign(gains, { identity: echo.identity, second_identity: echo.second_identity });
  }
  if (
    isOwn &&
    call.code === 'ok' &&
    (echo.code === 'ok' || echo.returned_failure) &&
    !echo.opening &&
    lacks('result')
  ) {
    takes('result');
    if (echo.returned_failure) Object.assign(gains, { code: echo.code, returned_failure: true });
  }
  if (isOwn && call.code === 'failed' && !call.returned_failure && echo.returned_failure)
    Object.assign(gains, { code: echo.code, returned_failure: true });
  if (!call.work_id && echo.work_id)
    Object.assign(gains, { work_id: echo.work_id, second_work_id: echo.second_work_id });
  if (Object.keys(gains).length === 0) return call;
  return { ...call, ...gains, sensitivity: highestSensitivity([call.sensitivity, echo.sensitivity]) };
}
