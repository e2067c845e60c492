import { groupBy } from '../batches.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Writing } from '../store/database.ts';
import type { OpenWriteRow } from '../store/event-tables.ts';
import type { WriteChange } from '../store/events.ts';
import { abandon, awaitEnds, forgetOpenWrite } from '../store/open-writes.ts';
import { sharedActs, spanKey, type StoredWrite, writesOfAct } from '../store/writes.ts';
import { CERTAINTIES, type Certainty, judgeAct, type RepeatRules } from './repeats.ts';

/** Repeats that have just come to light. */
export interface NewRepeats {
  agent: string;
  tool: string;
  /** `import` is history from a file, which should wake nobody. */
  source: OpenWriteRow['source'];
  certainty: Certainty;
  count: number;
}

/**
 * How many more repeats the store holds than before these changes, so that the order and the number of times
 * that events arrive make no difference. A write in flight is left out until it ends or is abandoned: its end may
 * show that there was no repeat, and a counter cannot go down.
 */
export async function repeatsAfter(
  tx: Writing,
  judging: RepeatRules,
  changes: readonly WriteChange[],
  source: NewRepeats['source'],
): Promise<NewRepeats[]> {
  // One request may change a span twice. What it was at first, and is at last, is what counts.
  const spans = new Map<string, WriteChange>();
  for (const change of changes) {
    const key = spanKey(change.after.event);
    spans.set(key, { before: (spans.get(key) ?? change).before, after: change.after });
  }
  const byAct = groupBy(spans.values(), ({ before, after }) => after.act ?? before?.act ?? '');
  const found: NewRepeats[] = [];
  for (const act of await sharedActs(tx, [...byAct.keys()])) {
    const changed = byAct.get(act) ?? [];
    // A runaway loop must not cost more with each batch, so only the act's oldest writes are read.
    const others = (await writesOfAct(tx, act, 'first')).filter(({ event }) => !spans.has(spanKey(event)));
    const before = [...others, ...changed.flatMap((change) => change.before ?? [])];
    const after = [
      ...others,
      ...changed.flatMap((change) => (change.after.act === null ? [] : [change.after])),
    ];

    const abandoned = await awaitEnds(tx, inFlight([...before, ...after]), source);
    for (const change of changed)
      if (change.before?.event.unfinished && !change.after.event.unfinished)
        await forgetOpenWrite(tx, change.after.event);
    const isSettled = ({ event }: StoredWrite): boolean => !event.unfinished || abandoned.has(spanKey(event));
    found.push(...difference(before.filter(isSettled), after.filter(isSettled), judging, source));
  }
  return found;
}

/** Takes a write's outcome for unknown from now on, and gives the repeats that this makes. */
export async function repeatsWithoutEnd(
  tx: Writing,
  judging: RepeatRules,
  row: OpenWriteRow,
): Promise<NewRepeats[]> {
  const write = await abandon(tx, row);
  if (!write?.act) return [];
  const others = (await writesOfAct(tx, write.act, 'first')).filter(
    ({ event }) => spanKey(event) !== spanKey(row),
  );
  const abandoned = await awaitEnds(tx, inFlight(others), row.source);
  const before = others.filter(({ event }) => !event.unfinished || abandoned.has(spanKey(event)));
  return difference(before, [...before, write], judging, row.source);
}

function inFlight(writes: readonly StoredWrite[]): TraceEvent[] {
  return writes.flatMap(({ event }) => (event.unfinished ? [event] : []));
}

function difference(
  before: readonly StoredWrite[],
  after: readonly StoredWrite[],
  judging: RepeatRules,
  source: NewRepeats['source'],
): NewRepeats[] {
  const [was, now] = [tally(before, judging), tally(after, judging)];
  // A repeat that was possible and is now certain has been counted.
  let left = now.certain + now.possible - was.certain - was.possible;
  const event = after[0]?.event;
  return CERTAINTIES.flatMap((certainty) => {
    const count = Math.min(left, now[certainty] - was[certainty]);
    if (count <= 0 || !event) return [];
    left -= count;
    return [{ agent: event.agent, tool: event.name, source, certainty, count }];
  });
}

function tally(writes: readonly StoredWrite[], judging: RepeatRules): Record<Certainty, number> {
  const counts = { certain: 0, possible: 0, deduplicated: 0 };
  for (const act of groupBy(writes, (write) => write.act).values()) {
    for (const [, verdict] of judgeAct(
      act.map(({ event }) => event),
      judging,
    ))
      if (verdict) counts[verdict.repeat]++;
  }
  return counts;
}
