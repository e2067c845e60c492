import { inBatches } from '../batches.ts';
import type { HaltReadServices } from '../halts/services.ts';
import {
  type Effect,
  firstOf,
  LAST_RANK,
  rankOf,
  type Review,
  reviewOf,
  type Selection,
  selecting,
} from './effects.ts';
import { agentsOf, type Incident } from './incident.ts';
import { type ListedWrite, WindowWrites } from './window-writes.ts';

const EFFECTS_PER_PAGE = 100;
/** Up to this many ordinary writes are held, which spares the second reading. */
const MOST_HELD = 5000;

/**
 * A review with all its selected effects, a page at a time. A large window is read twice, so that only the writes
 * that come first, such as repeats, are ever held.
 * @param onSelected Is shown each effect before any page is made.
 */
export async function reviewInPages(
  sources: HaltReadServices,
  incident: Incident,
  selection: Selection,
  onSelected?: (effect: Effect) => void,
): Promise<Omit<Review, 'effects'> & { pages: AsyncGenerator<Effect[]> }> {
  const notable = new Map<string, Effect>();
  let ordinary: Effect[] | undefined = [];
  function take({ effect }: ListedWrite): void {
    onSelected?.(effect);
    if (rankOf(effect) < LAST_RANK) notable.set(effect.id, effect);
    else if ((ordinary?.push(effect) ?? 0) > MOST_HELD) ordinary = undefined;
  }
  const { effects: _none, ...review } = await reviewOf(sources, incident, {
    ...selection,
    most: 0,
    onSelected: take,
  });
  const gaps = new Set(review.gaps);
  const marked = (effects: Effect[]): Effect[] =>
    effects.map((effect) => Object.assign(effect, { hasGap: gaps.has(effect.trace) }));

  async function* pages(): AsyncGenerator<Effect[]> {
    yield* inBatches(marked(firstOf([...notable.values(), ...(ordinary ?? [])], Infinity)), EFFECTS_PER_PAGE);
    if (ordinary) return;
    const isSelected = selecting(selection);
    const writes = await WindowWrites.open(sources, incident);
    for (const agent of agentsOf(incident))
      for await (const page of writes.of(agent))
        yield marked(
          page.map(({ effect }) => effect).filter((effect) => isSelected(effect) && !notable.has(effect.id)),
        );
  }
  return { ...review, pages: pages() };
}
