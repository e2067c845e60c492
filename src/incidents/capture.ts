import { describeGaps, traceGapsIn } from '../effects/coverage.ts';
import { agentSettings } from '../halts/agents.ts';
import { captureGaps } from '../halts/coverage.ts';
import { HeadCount, JOINING_MS } from '../halts/head-count.ts';
import { currentReplicas } from '../halts/replicas.ts';
import type { HaltReadServices } from '../halts/services.ts';
import { KEEP_SETTLED_MS } from '../halts/upkeep.ts';
import { highestSensitivity } from '../policy/policy.ts';
import type { Store } from '../store/database.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { purgedTracesIn } from '../store/kept-writes.ts';
import { tracesIn, type Window } from '../store/traces.ts';
import { count, timestamp } from '../wording.ts';
import { undelivered } from './delivery.ts';
import type { IncidentFacts } from '../plugin/action.ts';

/** How much of what an agent did in a window has reached the store. */
export interface CaptureStatus {
  isTraced: boolean;
  /** The traces that lack a part. */
  gaps: string[];
  /** A sentence for each reason that something has not. */
  missing: string[];
}

/**
 * Ask this before reading the window: what had been delivered by then is in the store.
 * @param deliveredBy The time up to which live replicas should have delivered their events.
 * @param isTraced The agent is known to be traced, as where this is only the last part of a window.
 */
export async function captureOf(
  sources: HaltReadServices,
  incident: IncidentFacts,
  agent: string,
  {
    deliveredBy,
    isTraced: isKnownTraced = false,
    ...window
  }: Window & { deliveredBy: number; isTraced?: boolean },
): Promise<CaptureStatus> {
  const { store } = sources;
  const behind = await undelivered(sources, agent, deliveredBy);
  const lost = await captureGaps(sources, agent, window);
  const replicas = await currentReplicas(sources.leases, agent);
  const places = new HeadCount(replicas.filter(({ reports_capture }) => reports_capture));
  const expected = Math.max(1, agentSettings(sources, agent).replicas);
  /** Whether as many replicas as the agent should have were there then, and none has lost an event. */
  const isVouchedFor = (period: Window): boolean => lost.length === 0 && places.most(period) >= expected;

  const traces = await traceGapsIn(store, agent, window, ({ started_at, last_at }) =>
    isVouchedFor({ since: last_at, until: started_at }),
  );
  const isTraced =
    isKnownTraced || traces.isTraced || !(await purgedTracesIn(store, agent, window).next()).done;
  const missing = [
    ...(isTraced || isVouchedFor(window)
      ? []
      : [`The window holds no trace of ${agent}, so nobody knows what it did.`]),
    ...emptyPlaces(places, expected, incident, agent, window),
    ...(await lateCapture(store, replicas, incident, agent, window)),
    ...lost,
    ...behind,
    ...describeGaps(agent, traces),
    ...(reachesPastRetention(sources, incident, agent)
      ? [`The window starts earlier than traces of ${agent} are kept, so its first ones may have expired.`]
      : []),
  ];
  return { isTraced, gaps: [...traces.broken, ...traces.endless], missing };
}

/**
 * A sentence if a pod may have run with no guard. Places are counted before the incident opened, since giving that pod
 * a guard, as its unverified halt asks, brings back none of its writes.
 */
function emptyPlaces(
  places: HeadCount,
  expected: number,
  { openedAt }: IncidentFacts,
  agent: string,
  window: Window,
): string[] {
  const before = { since: window.since, until: Math.min(window.until, openedAt) };
  const should = `${agent} should have ${count(expected, 'replica')}`;
  const reporting = places.most(before);
  // With none at all, the agent is traced some other way, and the leases have nothing to say.
  if (reporting === 0) return [];
  if (reporting < expected) return [`${should}, and only ${reporting} reported on capture.`];
  // Replicas that ended earlier than this may have been forgotten before the incident could keep them.
  const remembered = { ...before, since: Math.max(before.since, openedAt - KEEP_SETTLED_MS) };
  const shortSince = places.shortSince(remembered, expected);
  return shortSince === undefined
    ? []
    : [`${should}, and fewer reported on capture for a time from ${timestamp(shortSince)}.`];
}

/** A sentence if capture began within the window, when the agent was running already and had left no trace. */
async function lateCapture(
  store: Store,
  replicas: readonly ReplicaRow[],
  { openedAt }: IncidentFacts,
  agent: string,
  window: Window,
): Promise<string[]> {
  const began = replicas
    .filter(({ reports_capture }) => reports_capture)
    .reduce((first, { joined_at }) => Math.min(first, joined_at), Infinity);
  if (began <= window.since || began > window.until + JOINING_MS) return [];
  const wasRunning =
    began > openedAt + JOINING_MS ||
    replicas.some(({ joined_at, lease_until }) => joined_at < began && lease_until >= window.since);
  if (!wasRunning || !(await tracesIn(store, agent, { ...window, until: began }).next()).done) return [];
  return [`${agent} left no trace before ${timestamp(began)}, when its first replica reported on capture.`];
}

/** Retention spares the window of an open incident, but not what had expired before it opened. */
function reachesPastRetention(
  sources: HaltReadServices,
  { windowStart, openedAt }: IncidentFacts,
  agent: string,
): boolean {
  const { retention, tools } = sources.project.config;
  const { sensitivity } = agentSettings(sources, agent);
  return [
    sensitivity,
    ...Object.values(tools).map((tool) => highestSensitivity([sensitivity, tool.sensitivity])),
  ].some((traceClass) => windowStart < openedAt - (retention[traceClass] ?? Infinity));
}
