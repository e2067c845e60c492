import { z } from 'zod';
import { Unchecked } from '../effects/coverage.ts';
import { isRepeated, type WriteOutcome, outcomeOf, type Repeat } from '../effects/repeats.ts';
import { StoredRepeats } from '../effects/stored-repeats.ts';
import type { HaltReadServices } from '../halts/services.ts';
import { digest } from '../digest.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { StoredFields } from '../policy/projection.ts';
import type { Store } from '../store/database.ts';
import { readDispositions } from '../store/dispositions.ts';
import { purgedTracesIn, readKeptWrites, traceMark } from '../store/kept-writes.ts';
import { END_OF_TIME } from '../store/trace-scope.ts';
import type { Window } from '../store/traces.ts';
import { lastWriteBefore, type StoredWrite, writesIn } from '../store/writes.ts';
import { count } from '../wording.ts';
import { captureOf } from './capture.ts';
import { deliveryLagMs } from './delivery.ts';
import type { IncidentFacts } from '../plugin/action.ts';
import { agentsOf, type Incident } from './incident.ts';

/** What a person found of one write: it should stand, it was undone, it is a loss, or it never landed. */
export const Disposition = z.enum(['rightful', 'reversed', 'accepted', 'no-effect']);
export type Disposition = z.infer<typeof Disposition>;

/** One write that the agent sent during the incident's window. */
export interface Effect {
  id: string;
  at: number;
  agent: string;
  tool: string;
  outcome: WriteOutcome;
  repeat: Repeat | null;
  /** The earlier write of a `certain` or `possible` repeat. It may lie before the window. */
  repeats: string | null;
  /** False where it has no identity, so that nobody knows whether it repeats another. */
  isChecked: boolean;
  trace: string;
  /** Capture lost part of its trace, so other writes may be missing. */
  hasGap: boolean;
  args: StoredFields;
  result: StoredFields;
  disposition: Disposition | null;
  decidedBy: string | null;
}

export type Totals = Record<'writes' | Repeat | 'unknown' | 'unchecked' | 'undecided', number>;

export interface Review {
  /** Whose writes were looked for, and whether the window holds any trace of each. */
  agents: { name: string; isTraced: boolean }[];
  /** Repeats first, then unknown outcomes, then by time. */
  effects: Effect[];
  /** Of the whole window, whichever effects are listed. */
  totals: Totals;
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
}

export const TOTALS_ALONE: Listing = { most: 0 };

function selecting({ ids, repeats, tool }: Selection): (effect: Effect) => boolean {
  const named = new Set(ids);
  return (effect) =>
    (named.size === 0 || named.has(effect.id)) &&
    (!repeats || isRepeated(effect.repeat)) &&
    (tool ?? effect.tool) === effect.tool;
}

function firstOf(effects: readonly Effect[], most: number): Effect[] {
  const rank = ({ repeat, outcome }: Effect): number =>
    isRepeated(repeat) ? 0 : outcome === 'unknown' ? 1 : 2;
  return effects.toSorted((a, b) => rank(a) - rank(b) || a.at - b.at).slice(0, most);
}

/** What the incident's agents wrote in its window. It may take a while and may write, so call it outside `write`. */
export function reviewOf(sources: HaltReadServices, incident: Incident, listing?: Listing): Promise<Review> {
  return reviewOfAgents(sources, incident, agentsOf(incident), listing);
}

export async function reviewOfAgents(
  sources: HaltReadServices,
  incident: IncidentFacts,
  agents: readonly string[],
  { most = Infinity, ...selection }: Listing = {},
): Promise<Review> {
  const decided = await readDispositions(sources.store, incident.id);
  const totals: Totals = {
    writes: 0,
    certain: 0,
    possible: 0,
    deduplicated: 0,
    unknown: 0,
    unchecked: 0,
    undecided: 0,
  };
  const isSelected = selecting(selection);
  let listed: Effect[] = [];
  function take(effect: Effect): void {
    const { id, repeat, outcome, isChecked } = effect;
    const decision = decided.get(id);
    effect.disposition = decision ? Disposition.parse(decision.disposition) : null;
    effect.decidedBy = decision?.decided_by ?? null;
    totals.writes++;
    if (repeat) totals[repeat]++;
    if (outcome === 'unknown') totals.unknown++;
    if (!isChecked) totals.unchecked++;
    if (!effect.disposition) totals.undecided++;
    if (isSelected(effect) && listed.push(effect) > 2 * most) listed = firstOf(listed, most);
  }
  const parts: AgentReview[] = [];
  for (const agent of agents) parts.push(await reviewAgent(sources, incident, agent, take));

  const gaps = new Set(parts.flatMap((part) => part.gaps));
  const effects = firstOf(listed, most);
  for (const effect of effects) effect.hasGap = gaps.has(effect.trace);
  const missing = parts.flatMap((part) => part.missing);
  if (agents.length === 0)
    missing.push('No step of the runbook acts on an agent, so no writes were looked for.');
  return {
    agents: parts.map(({ name, isTraced }) => ({ name, isTraced })),
    effects,
    totals,
    gaps: [...gaps],
    complete: missing.length === 0,
    missing,
  };
}

/** What was seen. What was not is in `missing`. */
export function summarizeEffects({ totals }: Pick<Review, 'totals'>): string {
  const { writes, certain, possible, deduplicated, unknown, unchecked } = totals;
  const amount = (number: number, words: string): string => `${number.toLocaleString('en-US')} ${words}`;
  const parts = [
    (unchecked === 0 || unchecked < writes) && amount(certain, 'repeated'),
    possible > 0 && amount(possible, 'possibly repeated'),
    deduplicated > 0 && amount(deduplicated, 'deduplicated'),
    unchecked > 0 && amount(unchecked, 'not checked for repeats'),
    amount(unknown, 'of unknown outcome'),
  ];
  return `${count(writes, 'write')} in the window: ${parts.filter(Boolean).join(', ')}.`;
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
  take: (effect: Effect) => void,
): Promise<AgentReview> {
  const { store } = sources;
  const window = windowOf(incident);
  const deliveredBy =
    incident.windowEnd ?? Math.max(incident.openedAt, Date.now() - deliveryLagMs(sources, agent));
  const capture = await captureOf(sources, incident, agent, { ...window, deliveredBy });

  const repeats = new StoredRepeats(sources);
  const unchecked = new Unchecked();
  const seen = new Set<string>();
  const keptGaps = new Set<string>();
  const keptTraces = new Set<string>();
  for await (const page of writesOf(store, incident, agent, (id) => keptTraces.add(traceMark(id)))) {
    await repeats.read(page);
    for (const write of page) {
      const effect = effectOf(write, repeats);
      if (seen.has(effect.id)) continue;
      seen.add(effect.id);
      unchecked.add(write);
      take(effect);
      if (write.hasGap) keptGaps.add(write.event.trace_id);
    }
  }
  const previous = seen.size > 0 ? await lastWriteBefore(store, agent, window.since) : undefined;
  if (previous) unchecked.addKeysOf(previous);

  let lacksPurged = keptGaps.size > 0;
  for await (const { mark, has_writes, has_gap } of purgedTracesIn(store, agent, window))
    lacksPurged ||= (has_writes === 1 || has_gap === 1) && !keptTraces.has(mark);

  const isTraced = capture.isTraced || seen.size > 0;
  const missing = [
    ...capture.missing,
    ...(lacksPurged
      ? [`Traces of ${agent} in the window were purged, and not all their writes may be listed.`]
      : []),
    ...unchecked.describe(agent),
  ];
  return { name: agent, isTraced, gaps: [...capture.gaps, ...keptGaps], missing };
}

/** The window's writes: those that are stored, then those that a purge set aside for this incident. */
async function* writesOf(
  store: Store,
  incident: IncidentFacts,
  agent: string,
  onKept?: (traceId: string) => void,
): AsyncGenerator<(StoredWrite & { hasGap?: boolean })[]> {
  const window = windowOf(incident);
  // In this order, a write that is purged meanwhile is met twice, and never missed.
  yield* writesIn(store, agent, window);
  for await (const page of readKeptWrites(store, incident.id, agent)) {
    for (const { event } of page) onKept?.(event.trace_id);
    yield page.filter(({ event }) => event.started_at >= window.since && event.started_at <= window.until);
  }
}

function windowOf({ windowStart, windowEnd }: IncidentFacts): Window {
  return { since: windowStart, until: windowEnd ?? END_OF_TIME };
}

function effectOf({ event, act }: StoredWrite, repeats: StoredRepeats): Effect {
  const verdict = repeats.of(event);
  const outcome = outcomeOf(event);
  return {
    id: effectId(event),
    at: event.started_at,
    agent: event.agent,
    tool: event.name,
    outcome,
    repeat: verdict?.repeat ?? null,
    repeats: verdict && isRepeated(verdict.repeat) ? effectId(verdict.of) : null,
    isChecked: act !== null || outcome === 'failed',
    trace: event.trace_id,
    hasGap: false,
    args: event.args,
    result: event.result,
    disposition: null,
    decidedBy: null,
  };
}

function effectId({ trace_id, span_id }: TraceEvent): string {
  return digest([trace_id, span_id]).slice(0, 12);
}
