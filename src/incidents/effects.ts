import { z } from 'zod';
import { actKey, isSentWrite, mayHaveLanded } from '../policy/acts.ts';
import { digest } from '../policy/digest.ts';
import type { TraceEvent } from '../policy/event.ts';
import { gapsOf } from '../policy/gaps.ts';
import type { StoredFields } from '../policy/projection.ts';
import type { Store } from '../store/database.ts';
import { readTraces } from '../store/events.ts';
import { readKeptWrites } from '../store/kept-writes.ts';
import { count } from '../wording.ts';
import { agentsOf, type Incident } from './incident.ts';
import type { Services } from './services.ts';

/** What a person found of one write: it should stand, it was undone, it is a loss, or it never landed. */
export const Disposition = z.enum(['rightful', 'reversed', 'accepted', 'no-effect']);
export type Disposition = z.infer<typeof Disposition>;

/** One write that the agent sent during the incident's window. */
export interface Effect {
  id: string;
  at: number;
  agent: string;
  tool: string;
  /** `unknown`: it was sent, and may have taken effect. */
  outcome: 'ok' | 'unknown' | 'failed';
  /** The earlier write of the same job that this one repeats. */
  repeats: string | null;
  trace: string;
  /** Capture lost part of its trace, so other writes may be missing. */
  hasGap: boolean;
  args: StoredFields;
  result: StoredFields;
  disposition: Disposition | null;
  decidedBy: string | null;
}

export interface Review {
  /** Whose writes were looked for, and whether the window holds any trace of each. */
  agents: { name: string; isTraced: boolean }[];
  /** Repeats first, then unknown outcomes, then by time. */
  effects: Effect[];
  /** Traces of the window that capture lost part of. */
  gaps: string[];
}

/** Which writes are meant. Each part that is given must fit. */
export interface Selection {
  ids?: readonly string[] | undefined;
  repeats?: boolean | undefined;
  tool?: string | undefined;
}

export function selectEffects(effects: readonly Effect[], { ids, repeats, tool }: Selection): Effect[] {
  const named = new Set(ids);
  return effects.filter(
    (effect) =>
      (named.size === 0 || named.has(effect.id)) &&
      (!repeats || effect.repeats !== null) &&
      (tool ?? effect.tool) === effect.tool,
  );
}

/** What the incident's agents wrote in its window. */
export function reviewOf(
  { store }: Pick<Services, 'project' | 'store' | 'keyring'>,
  incident: Incident,
  agents: readonly string[] = agentsOf(incident),
): Promise<Review> {
  return listEffects(store, incident, agents);
}

export async function listEffects(
  store: Store,
  incident: Incident,
  agents: readonly string[],
): Promise<Review> {
  const { windowStart, windowEnd } = incident;
  const isInWindow = ({ started_at }: TraceEvent): boolean =>
    started_at >= windowStart && started_at <= (windowEnd ?? Infinity);
  const writes: TraceEvent[] = [];
  const gaps = new Set<string>();
  const traced = new Set<string>();
  for (const agent of agents) {
    for (const { write, hasGap } of await readKeptWrites(store, incident.id, agent)) {
      writes.push(write);
      if (isInWindow(write)) traced.add(agent);
      if (hasGap && isInWindow(write)) gaps.add(write.trace_id);
    }
    for await (const trace of readTraces(store, { agent, since: windowStart })) {
      writes.push(...trace.filter(isSentWrite));
      const event = trace.find(isInWindow);
      if (event) traced.add(agent);
      if (event && gapsOf(trace).length > 0) gaps.add(event.trace_id);
    }
  }

  const rows = await store
    .selectFrom('dispositions')
    .selectAll()
    .where('incident_id', '=', incident.id)
    .execute();
  const decided = new Map(rows.map((row) => [row.effect_id, row]));
  const firstOfAct = new Map<string, string>();
  const effects = writes
    .toSorted((a, b) => a.started_at - b.started_at || a.seq - b.seq)
    .flatMap((write): Effect[] => {
      const id = digest([write.trace_id, write.span_id]).slice(0, 12);
      const outcome = outcomeOf(write);
      const act = outcome === 'failed' ? undefined : actKey(write);
      const repeats = (act && firstOfAct.get(act)) ?? null;
      if (act && !repeats) firstOfAct.set(act, id);
      if (!isInWindow(write)) return [];
      const { agent, name: tool, started_at: at, trace_id: trace, args, result } = write;
      const disposition = Disposition.nullable().parse(decided.get(id)?.disposition ?? null);
      const decidedBy = decided.get(id)?.decided_by ?? null;
      return [
        {
          id,
          at,
          agent,
          tool,
          outcome,
          repeats,
          trace,
          hasGap: gaps.has(trace),
          args,
          result,
          disposition,
          decidedBy,
        },
      ];
    });
  const urgency = ({ repeats, outcome }: Effect): number => (repeats ? 0 : outcome === 'unknown' ? 1 : 2);
  return {
    effects: effects.toSorted((a, b) => urgency(a) - urgency(b)),
    gaps: [...gaps],
    agents: agents.map((name) => ({ name, isTraced: traced.has(name) })),
  };
}

function outcomeOf(write: TraceEvent): Effect['outcome'] {
  if (write.code === 'ok') return 'ok';
  return mayHaveLanded(write) ? 'unknown' : 'failed';
}

export function describeEffects({ effects, gaps, agents }: Review): string {
  if (agents.length === 0) return 'No step of the runbook acts on an agent, so no writes were looked for.';
  const repeated = effects.filter(({ repeats }) => repeats).length;
  const unknown = effects.filter(({ outcome }) => outcome === 'unknown').length;
  const lost = gaps.length > 0 ? ` Capture has gaps in ${count(gaps.length, 'trace')}.` : '';
  // An empty list must not read as an all-clear where nothing was captured.
  const untraced = agents.filter(({ isTraced }) => !isTraced).map(({ name }) => name);
  const blind =
    untraced.length > 0
      ? ` The window holds no trace of ${untraced.join(' or ')}, so any write that it made is not listed.`
      : '';
  return `${count(effects.length, 'write')} in the window: ${repeated} repeated, ${unknown} of unknown outcome.${lost}${blind}`;
}
