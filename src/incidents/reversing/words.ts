// A plan of reversals, and what came of it, in words and as a proof.
import { groupBy } from '../../batches.ts';
import { allOf, type Observation } from '../../proof.ts';
import type { ReversalState } from '../../store/review-tables.ts';
import { count, someOf } from '../../wording.ts';
import type { PlannedReversal, ReversalPlan } from './plan.ts';
import type { Sum } from './sums.ts';

const MAX_IDS = 5;

/** How far one reversal has come. */
export interface ReversalView {
  effect: string;
  tool: string;
  state: ReversalState;
  /** What was last seen, and when. */
  detail: string | null;
  at: number | null;
}

export function describePlan({
  tools,
  reversals,
  left,
}: Pick<ReversalPlan, 'tools' | 'left'> & {
  reversals: Pick<PlannedReversal, 'does' | 'attempts'>[];
}): string[] {
  const readBack = reversals.filter(({ does }) => does === 'read-back').length;
  const again = reversals.filter(({ does, attempts }) => does === 'send' && attempts > 0).length;
  return [
    ...tools.map(({ tool, writes, sums, isReadBack }) => {
      const amounts = sums.length > 0 ? `: ${sums.map(describeSum).join(', ')}` : '';
      return `Reverse ${count(writes, 'write')} to ${tool}${amounts}.${isReadBack ? '' : ' It has no `verify`, so nothing will prove that.'}`;
    }),
    again > 0 && `Of those, ${count(again, 'has', 'have')} been tried before.`,
    readBack > 0 && `Only read back ${count(readBack, 'reversal')} that may have been sent.`,
    reversals.length === 0 && 'There is nothing to reverse.',
    ...left.map(({ why, effects }) => `Leave ${named(effects)}. ${why}`),
  ].filter((line) => line !== false);
}

/** The selected writes that may need reversing, and that a plan leaves. */
export function leftOpen({ left }: Pick<ReversalPlan, 'left'>): string[] {
  return left.flatMap(({ why, isOpen, effects }) =>
    isOpen ? [`Not reversed: ${named(effects)}. ${why}`] : [],
  );
}

export function proofOf(reversals: readonly ReversalView[]): Observation {
  const groups = groupBy(reversals, ({ state, detail }) =>
    state === 'proven' ? state : `${state} ${detail}`,
  );
  const parts = [...groups.values()].flatMap((group) => {
    const [first] = group;
    return first
      ? [
          observationOf(
            first,
            group.map(({ effect }) => effect),
          ),
        ]
      : [];
  });
  return allOf([{ status: 'holds', detail: '' }, ...parts]);
}

function observationOf({ state, detail }: ReversalView, effects: string[]): Observation {
  const why = detail === null ? '' : ` ${detail}`;
  switch (state) {
    case 'proven':
      return {
        status: 'holds',
        detail: `${count(effects.length, 'write reads', 'writes read')} back as reversed.`,
      };
    case 'queued':
    case 'sent':
      return {
        status: 'pending',
        detail: `${count(effects.length, 'reversal is', 'reversals are')} ${state}.`,
      };
    case 'unverified':
    case 'unknown':
      return { status: 'partial', detail: '', uncovered: [`Not proven: ${named(effects)}.${why}`] };
    case 'refuted':
    case 'failed':
      return { status: 'refuted', detail: `Not reversed: ${named(effects)}.${why}` };
  }
}

function named(effects: readonly string[]): string {
  return `${count(effects.length, 'write')} (${someOf(effects, MAX_IDS)})`;
}

export function describeSum({ field, currency, total, lacking }: Sum): string {
  const amount = total.toLocaleString('en-US', { maximumFractionDigits: 10 });
  return `${field} ${amount}${currency ? ` ${currency}` : ''} in all${lacking > 0 ? ` (not known for ${lacking})` : ''}`;
}
