import { Unchecked } from '../effects/coverage.ts';
import { isRepeated, type Repeat } from '../effects/repeats.ts';
import type { HaltReadServices } from '../halts/services.ts';
import { purgedTracesIn, traceMark } from '../store/kept-writes.ts';
import { lastWriteBefore } from '../store/writes.ts';
import { count, figure } from '../wording.ts';
import { captureOf, type CaptureStatus } from './capture.ts';
import { deliveryLagMs } from './delivery.ts';
import type { IncidentFacts } from '../plugin/action.ts';
import type { Effect } from './effect.ts';
import { agentsOf, type Incident } from './incident.ts';
import { Reconciled } from './reconciling/coverage.ts';
import { type ListedWrite, windowOf, WindowWrites } from './window-writes.ts';

export type { Effect };

export interface Totals extends Record<Repeat, number> {
  writes: number;
  unknown: number;
  unchecked: number;
  undecided: number;
  /** Writes that only the service's records show, and captured ones that those do not show. */
  unseen: number;
  noEffect: number;
  /** The writes whose disposition is `reversed`, by what that rests on. */
  reversed: Record<NonNullable<Effect['basis']>, number>;
}

export interface Review {
  /** Whose writes were looked for, and whether the window holds any trace of each. */
  agents: { name: string; isTraced: boolean }[];
  /** Repeats first, then unseen writes, then unknown outcomes, then by time. */
  effects: Effect[];
  /** Of the whole window, whichever effects are listed. */
  totals: Totals;
  /** The tools whose records have been read, when, and up to what time they speak. */
  reconciled: { tool: string; source: 'records' | 'file'; records: number; at: number; until: number }[];
  /** Traces of the window that capture lost part of. */
  gaps: string[];
  /** False where a write of the window may be missing, or may be a repeat unseen. */
  complete: boolean;
  /** Why, a sentence for each reason. */
  missing: string[];
}

/** Which writes are meant. Each part that is given must fit. */
export interface Selection {
  ids?: readonly string[] | undefined;
  repeats?: boolean | undefined;
  tool?: string | undefined;
}

/** Which effects a review lists. It holds no others in memory, and its totals count them all. */
export interface Listing extends Selection {
  /** Only the first so many. */
  most?: number;
  /** Is shown each selected write, listed or not. */
  onSelected?: (write: ListedWrite) => void;
}

export const TOTALS_ALONE: Listing = { most: 0 };

export function selecting({ ids, repeats, tool }: Selection): (effect: Effect) => boolean {
  const named = new Set(ids);
  return (effect) =>
    (named.size === 0 || named.has(effect.id)) &&
    (!repeats || isRepeated(effect.repeat)) &&
    (tool ?? effect.tool) === effect.tool;
}

/** Repeats come first, then what went around the guard, then unknown outcomes. */
export function rankOf({ repeat, record, outcome }: Effect): number {
  return [isRepeated(repeat), record === 'unseen', outcome === 'unknown', true].indexOf(true);
}
export const LAST_RANK = 3;

export function firstOf(effects: readonly Effect[], most: number): Effect[] {
  return effects.toSorted((a, b) => rankOf(a) - rankOf(b) || a.at - b.at).slice(0, most);
}

/** What the incident's agents wrote in its window. It may take a while and may write, so call it outside `write`. */
export function reviewOf(sources: HaltReadServices, incident: Incident, listing?: Listing): Promise<Review> {
  return reviewOfAgents(sources, incident, agentsOf(incident), listing);
}

export async function reviewOfAgents(
  sources: HaltReadServices,
  incident: IncidentFacts,
  agents: readonly string[],
  { most = Infinity, onSelected, ...selection }: Listing = {},
): Promise<Review> {
  const writes = await WindowWrites.open(sources, incident);
  const totals: Totals = {
    writes: 0,
    certain: 0,
    possible: 0,
    deduplicated: 0,
    unknown: 0,
    unchecked: 0,
    undecided: 0,
    unseen: 0,
    noEffect: 0,
    reversed: { proven: 0, stated: 0, unverified: 0 },
  };
  const isSelected = selecting(selection);
  let listed: Effect[] = [];
  function take(write: ListedWrite): void {
    addTo(totals, write.effect);
    if (!isSelected(write.effect)) return;
    onSelected?.(write);
    if (listed.push(write.effect) > 2 * most) listed = firstOf(listed, most);
  }
  const parts: AgentReview[] = [];
  for (const agent of agents) parts.push(await reviewAgent(sources, incident, agent, writes, take));

  const gaps = new Set(parts.flatMap((part) => part.gaps));
  const effects = firstOf(listed, most);
  for (const effect of effects) effect.hasGap = gaps.has(effect.trace);
  const missing = [...new Set(parts.flatMap((part) => part.missing))];
  if (agents.length === 0)
    missing.push('No step of the runbook acts on an agent, so no writes were looked for.');
  return {
    agents: parts.map(({ name, isTraced }) => ({ name, isTraced })),
    effects,
    totals,
    reconciled: writes.reconciliations.map(({ tool, source, records, read_at: at, until }) => ({
      tool,
      source,
      records,
      at,
      until,
    })),
    gaps: [...gaps],
    complete: missing.length === 0,
    missing,
  };
}

function addTo(totals: Totals, { repeat, outcome, isChecked, record, disposition, basis }: Effect): void {
  totals.writes++;
  if (repeat) totals[repeat]++;
  if (outcome === 'unknown') totals.unknown++;
  if (!isChecked) totals.unchecked++;
  if (!disposition) totals.undecided++;
  if (record === 'unseen') totals.unseen++;
  if (record === 'absent') totals.noEffect++;
  if (disposition === 'reversed' && basis) totals.reversed[basis]++;
}

/** What was seen. What was not is in `missing`. */
export function summarizeEffects({ totals }: Pick<Review, 'totals'>): string {
  const { writes, certain, possible, deduplicated, unknown, unchecked, unseen, noEffect, reversed } = totals;
  const amount = (number: number, words: string): string => `${figure(number)} ${words}`;
  const parts = [
    (unchecked === 0 || unchecked < writes) && amount(certain, 'repeated'),
    possible > 0 && amount(possible, 'possibly repeated'),
    deduplicated > 0 && amount(deduplicated, 'deduplicated'),
    unchecked > 0 && amount(unchecked, 'not checked for repeats'),
    unseen > 0 && amount(unseen, 'unseen by the guard'),
    noEffect > 0 && amount(noEffect, 'with no record'),
    amount(unknown, 'of unknown outcome'),
  ];
  const undone = [
    amount(reversed.proven, 'proven'),
    reversed.unverified > 0 && amount(reversed.unverified, 'sent and not read back'),
    reversed.stated > 0 && amount(reversed.stated, 'only stated'),
  ];
  const isAnyReversed = Object.values(reversed).some(Boolean);
  const reversals = isAnyReversed ? ` Reversed: ${undone.filter(Boolean).join(', ')}.` : '';
  return `${count(writes, 'write')} in the window: ${parts.filter(Boolean).join(', ')}.${reversals}`;
}

export function describeEffects(review: Pick<Review, 'agents' | 'totals' | 'missing'>): string {
  return [...(review.agents.length > 0 ? [summarizeEffects(review)] : []), ...review.missing].join(' ');
}

interface AgentReview extends Pick<Review, 'gaps' | 'missing'> {
  name: string;
  isTraced: boolean;
}

async function reviewAgent(
  sources: HaltReadServices,
  incident: IncidentFacts,
  agent: string,
  writes: WindowWrites,
  take: (write: ListedWrite) => void,
): Promise<AgentReview> {
  const { store } = sources;
  const window = windowOf(incident);
  const deliveredBy =
    incident.windowEnd ?? Math.max(incident.openedAt, Date.now() - deliveryLagMs(sources, agent));
  const whole = await captureOf(sources, incident, agent, { ...window, deliveredBy });

  const unchecked = new Unchecked();
  const reconciled = new Reconciled(writes.reconciliations, sources.project.config, window);
  const keptGaps = new Set<string>();
  const keptTraces = new Set<string>();
  let [hasWrites, hasUnreconciled] = [false, false];
  for await (const page of writes.of(agent, (id) => keptTraces.add(traceMark(id)))) {
    for (const write of page) {
      const { event, act, finding, effect } = write;
      hasWrites = true;
      hasUnreconciled ||= !finding;
      // The records have been compared across jobs and keys, so there only a lack of identity counts.
      if (!finding || !effect.isChecked) unchecked.add({ event, act });
      reconciled.add(write);
      if (effect.hasGap) keptGaps.add(effect.trace);
      take(write);
    }
  }
  const previous = hasUnreconciled ? await lastWriteBefore(store, agent, window.since) : undefined;
  if (previous) unchecked.addKeysOf(previous);

  // Where the records show every write, it no longer matters what capture lost.
  const rest = { since: reconciled.until ?? window.since, until: window.until };
  const isAllRead = reconciled.until !== undefined && rest.since >= rest.until;
  const lost = isAllRead || whole.missing.length === 0 ? [] : await lostSince(reconciled.until, whole);
  let lacksPurged = keptGaps.size > 0 && reconciled.until === undefined;
  for await (const { mark, has_writes, has_gap } of isAllRead ? [] : purgedTracesIn(store, agent, rest))
    lacksPurged ||= (has_writes === 1 || has_gap === 1) && !keptTraces.has(mark);
  if (lacksPurged)
    lost.push(`Traces of ${agent} in the window were purged, and not all their writes may be listed.`);

  async function lostSince(
    since: number | undefined,
    { isTraced, missing }: CaptureStatus,
  ): Promise<string[]> {
    if (since === undefined) return [...missing];
    const facts = { ...incident, windowStart: since, openedAt: Math.min(window.until, Date.now()) };
    return (await captureOf(sources, facts, agent, { ...rest, deliveredBy, isTraced })).missing;
  }

  return {
    name: agent,
    isTraced: whole.isTraced || hasWrites,
    gaps: [...whole.gaps, ...keptGaps],
    missing: [...lost, ...reconciled.describe(lost.length > 0), ...unchecked.describe(agent)],
  };
}
