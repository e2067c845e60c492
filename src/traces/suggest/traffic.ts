import { groupBy } from '../../batches.ts';
import { isRecord, valueAt } from '../../data.ts';
import { UNIT_MS } from '../../time.ts';
import { type DraftType, wordsOf } from './draft-types.ts';

/** A limit is to catch a runaway, and not a busy day. */
const HEADROOM = 3;
const LOWEST_LIMIT = 10;
/** Fewer calls than this are examples, and not traffic. */
const ENOUGH_CALLS = 5;
const MONEY_WORD = /^(amount|total|price|cost|fee|cents|credit|credits)$/;

interface Call {
  agent: string | undefined;
  at: number;
  amounts: Record<string, number>;
}

/** When one tool was called, and for how much. */
export class Traffic {
  /** By span, since overlapping exports tell of one call twice. */
  readonly #calls = new Map<string, Call>();

  get isEnough(): boolean {
    return this.#calls.size >= ENOUGH_CALLS;
  }

  /** @param at Milliseconds since 1970. */
  add(span: string, agent: string | undefined, at: number, args: unknown): void {
    const amounts: Call['amounts'] = {};
    for (const [name, value] of Object.entries(isRecord(args) ? args : {}))
      if (typeof value === 'number' && wordsOf(name).some((word) => MONEY_WORD.test(word)))
        amounts[name] = Math.abs(value);
    this.#calls.set(span, { agent, at, amounts });
  }

  /**
   * The keys to add to the tool's draft: a limit that this traffic stays well within, which only observes until a
   * person has seen it hold. A sum is drafted only of a field that every call had, since one that lacks it is refused.
   * @param fields The draft of its arguments. Without one, they were kept by a policy.
   */
  draft(fields?: Record<string, DraftType>): object {
    const calls = [...this.#calls.values()].toSorted((a, b) => a.at - b.at);
    const byCalls = {
      calls: Math.max(LOWEST_LIMIT, roomy(peakOf(calls, 10 * UNIT_MS.m, () => 1))),
      per: '10m',
    };
    const isKeptAsNumber = (name: string): boolean =>
      !fields || (valueAt(fields[name], 'int') ?? valueAt(fields[name], 'number')) !== undefined;
    const sum = Object.keys(calls[0]?.amounts ?? {}).find(
      (name) => isKeptAsNumber(name) && calls.every(({ amounts }) => Object.hasOwn(amounts, name)),
    );
    const peak = sum ? peakOf(calls, UNIT_MS.h, ({ amounts }) => amounts[sum] ?? 0) : 0;
    return { limit: peak > 0 ? [byCalls, { sum, max: roomy(peak), per: '1h' }] : byCalls, observe: 'limit' };
  }
}

/** The most that any one agent used within any stretch of this length. */
function peakOf(calls: readonly Call[], perMs: number, weigh: (call: Call) => number): number {
  let peak = 0;
  for (const its of groupBy(calls, ({ agent }) => agent).values()) {
    let [first, used] = [0, 0];
    for (const call of its) {
      used += weigh(call);
      for (let old = its[first]; old && old.at <= call.at - perMs; old = its[++first]) used -= weigh(old);
      peak = Math.max(peak, used);
    }
  }
  return peak;
}

/** With headroom, and rounded up to 1, 2 or 5 times a power of ten, so that it gives no value away. */
function roomy(peak: number): number {
  const wanted = Math.max(1, peak * HEADROOM);
  const power = 10 ** Math.floor(Math.log10(wanted));
  return power * ([1, 2, 5].find((step) => step * power >= wanted) ?? 10);
}
