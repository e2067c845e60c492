// Sets the captured writes of one tool against all of the service's records. It reads and changes nothing.
import { groupBy } from '../batches.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { FindingKind } from '../store/review-tables.ts';
import type { Window } from '../store/traces.ts';
import { spanKey } from '../store/writes.ts';
import { UNIT_MS } from '../time.ts';
import { count } from '../wording.ts';
import { type CapturedWrite, isWithin, pair, type ServiceRecord } from './pairing.ts';
import { judgeAct, type Judged, outcomeOf, type RepeatRules } from './repeats.ts';

/** A time in the wrong zone is off by less than this. */
const ANY_ZONE_MS = UNIT_MS.d;
/** More than a service lags, and less than two zones differ by. */
const SAME_ZONE_MS = 20 * UNIT_MS.m;

export interface Counts {
  /** The service's records in the window. */
  records: number;
  /** Those beyond the first of an identity. */
  repeated: number;
  /** Those that no captured write explains. */
  unseen: number;
  /** Captured writes that left no record. */
  noEffect: number;
}

/** What the records say of one write of the review. */
export interface Settlement {
  /** As it was captured, or else the record itself. */
  write: TraceEvent;
  finding: FindingKind;
  record: ServiceRecord | undefined;
  verdict: Judged | undefined;
}

export interface Match extends Counts {
  settlements: Settlement[];
  /** Why the records may not be all, though their source ran to its end. With any, no absence settles a write. */
  problems: string[];
}

export interface MatchSettings {
  tool: string;
  window: Window;
  /** What the records were asked for: the window, and the service's lag on each side. */
  period: Window;
  rules: RepeatRules;
}

export function match(
  writes: readonly CapturedWrite[],
  listed: readonly ServiceRecord[],
  { tool, window, period, rules }: MatchSettings,
): Match {
  const { records, clashes } = distinct(listed);
  const pairs = pair(writes, records, period);
  const makers = groupBy(pairs.keys(), (write) => pairs.get(write));
  const standing = records.filter(({ isVoid }) => !isVoid);
  const unexplained = standing.filter((record) => !makers.has(record));
  const unseen = unexplained.filter(({ at }) => at === undefined || isWithin(at, period));
  const reviewed = writes.filter(({ role }) => role === 'reviewed');
  const problems = problemsWith(tool, reviewed, records, pairs, clashes);

  const mayHaveMade = mayHaveMadeAnyOf(unexplained, period);
  function findingOf(write: CapturedWrite): FindingKind {
    const record = pairs.get(write);
    if (record) return record.isVoid ? 'no-effect' : 'found';
    const isOpen = problems.length > 0 || write.isUndecidable || write.isTooRecent || mayHaveMade(write);
    return outcomeOf(write.event) === 'ok' || isOpen ? 'absent' : 'no-effect';
  }
  const settlements = [
    ...reviewed.map((write): Settlement => ({
      write: write.event,
      finding: findingOf(write),
      record: pairs.get(write),
      verdict: undefined,
    })),
    ...unseen.map((record): Settlement => ({
      write: record.event,
      finding: 'unseen',
      record,
      verdict: undefined,
    })),
  ];

  const isInWindow = ({ event }: CapturedWrite): boolean => isWithin(event.started_at, window);
  const judge = new IdentityJudge(records);
  const counted = new Map<ServiceRecord, TraceEvent>(unseen.map((record) => [record, record.event]));
  for (const record of unseen) judge.addRecord(record, [record.event]);
  for (const record of standing) {
    const made = makers.get(record)?.toSorted((a, b) => a.event.started_at - b.event.started_at) ?? [];
    if (!made.some((write) => write.role !== 'other' || isInWindow(write))) continue;
    judge.addRecord(
      record,
      made.map(({ event }) => event),
    );
    if (made[0] && made.some(isInWindow)) counted.set(record, made[0].event);
  }
  for (const write of writes) if (write.role === 'earlier' && !pairs.has(write)) judge.addWrite(write.event);
  for (const { write, finding } of settlements)
    if (finding === 'absent' && outcomeOf(write) === 'unknown') judge.addWrite(write);
  const verdicts = judge.verdicts(rules);
  for (const one of settlements) one.verdict = verdicts.get(spanKey(one.write));

  const onList = [...counted].filter(([{ isReversed }]) => !isReversed);
  const identities = onList.flatMap(([record]) => record.identities[0] ?? []);
  return {
    records: onList.length,
    repeated: identities.length - new Set(identities).size,
    unseen: unseen.filter(({ isReversed }) => !isReversed).length,
    noEffect: settlements.filter(({ finding }) => finding === 'no-effect' || finding === 'absent').length,
    settlements,
    problems,
  };
}

/** Each record once. Pages overlap when records are added meanwhile, and exports when they are pasted together. */
function distinct(listed: readonly ServiceRecord[]): { records: ServiceRecord[]; clashes: number } {
  const records = new Map<string | ServiceRecord, ServiceRecord>();
  const names = new Map<string, string>();
  let clashes = 0;
  for (const record of listed) {
    const { receipts, identities, isReversed } = record;
    const name = receipts.map((one) => names.get(one)).find(Boolean) ?? receipts[0];
    const earlier = records.get(name ?? record);
    if (!earlier || (earlier.isVoid && isReversed)) records.set(name ?? record, record);
    else if (!isReversed && earlier.identities[0] !== identities[0]) clashes++;
    for (const one of receipts) names.set(one, name ?? one);
  }
  return { records: [...records.values()], clashes };
}

function problemsWith(
  tool: string,
  reviewed: readonly CapturedWrite[],
  records: readonly ServiceRecord[],
  pairs: ReadonlyMap<CapturedWrite, ServiceRecord>,
  clashes: number,
): string[] {
  const lost = reviewed.filter(
    (write) => outcomeOf(write.event) === 'ok' && !pairs.has(write) && !write.isExcused,
  );
  const differ = reviewed.some((write) => {
    const record = pairs.get(write);
    return record && !write.isUndecidable && !record.identities.includes(write.event.identity ?? '');
  });
  return [
    lost.length > 0 &&
      `${count(lost.length, 'write')} to ${tool} succeeded and left no record, so its records may not be all. If they are, mark each as no-effect and reconcile again.`,
    differ &&
      `A record of ${tool} has another identity than the write that made it. Check \`records.fields\`.`,
    clashes > 0 && `Records of ${tool} share an id and differ in identity. Check \`records.fields\`.`,
    areMisdated(reviewed, records, pairs) &&
      `Records of ${tool} are dated far from the writes that made them, so nobody knows which are of the window. Set \`records.zone\`, or check \`records.time\`.`,
  ].filter((sentence) => sentence !== false);
}

/** Whether most writes that succeeded have a record, and none of their identity from about their own time. */
function areMisdated(
  reviewed: readonly CapturedWrite[],
  records: readonly ServiceRecord[],
  pairs: ReadonlyMap<CapturedWrite, ServiceRecord>,
): boolean {
  const isNear = ({ event }: CapturedWrite, at = event.started_at): boolean =>
    Math.abs(at - event.started_at) <= SAME_ZONE_MS + (event.duration_ms ?? 0);
  const dated = reviewed.filter(
    (write) => outcomeOf(write.event) === 'ok' && !write.sameAs && pairs.get(write)?.at !== undefined,
  );
  const far = dated.filter((write) => !isNear(write, pairs.get(write)?.at));
  const alike = groupBy(far.length > 0 ? records : [], ({ identities }) => identities[0]);
  // With no receipt, a write is given the oldest record of its identity, which need not be its own.
  const misdated = far.filter(
    (write) =>
      (write.receipt !== undefined && pairs.get(write)?.receipts.includes(write.receipt)) ||
      !alike.get(pairs.get(write)?.identities[0])?.some(({ at }) => isNear(write, at)),
  );
  return misdated.length > dated.length / 2;
}

/** Whether a write could have made a record that names no identity, or that is dated just outside the period. */
function mayHaveMadeAnyOf(
  unexplained: readonly ServiceRecord[],
  period: Window,
): (write: CapturedWrite) => boolean {
  const wider = { since: period.since - ANY_ZONE_MS, until: period.until + ANY_ZONE_MS };
  const isAnyNameless = unexplained.some(
    ({ identities, at }) => identities.length === 0 && isWithin(at ?? period.since, period),
  );
  const near = new Set(
    unexplained.flatMap(({ identities, at }) => (isWithin(at ?? period.since, wider) ? identities : [])),
  );
  return ({ event }) => isAnyNameless || near.has(event.identity ?? '');
}

/** Has `judgeAct` judge by identity alone, so across jobs, and by what the records show to have happened. */
class IdentityJudge {
  /** An identity under any key, and the same under the first. */
  readonly #aliases: Map<string, string | undefined>;
  readonly #writes: { identity: string | undefined; event: TraceEvent }[] = [];
  readonly #verdicts = new Map<string, Judged>();

  constructor(records: readonly ServiceRecord[]) {
    this.#aliases = new Map(
      records.flatMap(({ identities }) => identities.slice(1).map((one) => [one, identities[0]])),
    );
  }

  /** @param made The writes that share this record, oldest first. */
  addRecord({ identities }: ServiceRecord, [first, ...twins]: readonly TraceEvent[]): void {
    if (!first) return;
    // Two records are two effects, whatever the keys and the replies were.
    this.addWrite({ ...first, code: 'ok', result: {}, imported: true }, identities[0] ?? first.identity);
    for (const twin of twins) this.#verdicts.set(spanKey(twin), { repeat: 'deduplicated', of: first });
  }

  addWrite(event: TraceEvent, identity = event.identity): void {
    this.#writes.push({ identity: this.#aliases.get(identity ?? '') ?? identity, event });
  }

  verdicts(rules: RepeatRules): Map<string, Judged> {
    for (const [identity, group] of groupBy(this.#writes, (write) => write.identity)) {
      if (identity === undefined || group.length === 1) continue;
      const events = group.map(({ event }) => event);
      for (const [write, verdict] of judgeAct(events, rules))
        if (verdict) this.#verdicts.set(spanKey(write), verdict);
    }
    return this.#verdicts;
  }
}
