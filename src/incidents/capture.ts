import { describeGaps, traceGapsIn } from '../effects/coverage.ts';
import { agentSettings } from '../halts/agents.ts';
import { captureGaps } from '../halts/coverage.ts';
import { currentReplicas } from '../halts/replicas.ts';
import type { HaltReadServices } from '../halts/services.ts';
import { highestSensitivity } from '../policy/policy.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { purgedTracesIn } from '../store/kept-writes.ts';
import type { Window } from '../store/traces.ts';
import { count } from '../wording.ts';
import { undelivered } from './delivery.ts';
import type { IncidentFacts } from '../plugin/action.ts';

/** A guard's first run may begin before its first request for a lease is heard. */
const JOINING_MS = 10_000;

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
 */
export async function captureOf(
  sources: HaltReadServices,
  incident: IncidentFacts,
  agent: string,
  { deliveredBy, ...window }: Window & { deliveredBy: number },
): Promise<CaptureStatus> {
  const { store } = sources;
  const behind = await undelivered(sources, agent, deliveredBy);
  const lost = await captureGaps(sources, agent, window);
  const capturing = (await currentReplicas(sources.leases, agent)).filter(
    ({ reports_capture }) => reports_capture,
  );
  const expected = Math.max(1, agentSettings(sources, agent).replicas);
  /** Whether as many replicas as the agent should have were there then, and none has lost an event. */
  const isVouchedFor = (period: Window): boolean =>
    lost.length === 0 && mostAtOnce(capturing, period) >= expected;
  const reporting = mostAtOnce(capturing, window);

  const traces = await traceGapsIn(store, agent, window, ({ started_at, last_at }) =>
    isVouchedFor({ since: last_at, until: started_at }),
  );
  const isTraced = traces.isTraced || !(await purgedTracesIn(store, agent, window).next()).done;
  const missing = [
    ...(isTraced || isVouchedFor(window)
      ? []
      : [`The window holds no trace of ${agent}, so nobody knows what it did.`]),
    // With none at all, the agent is traced some other way, and the leases have nothing to say.
    ...(reporting > 0 && reporting < expected
      ? [`${agent} should have ${count(expected, 'replica')}, and only ${reporting} reported on capture.`]
      : []),
    ...lost,
    ...behind,
    ...describeGaps(agent, traces),
    ...(reachesPastRetention(sources, incident, agent)
      ? [`The window starts earlier than traces of ${agent} are kept, so its first ones may have expired.`]
      : []),
  ];
  return { isTraced, gaps: [...traces.broken, ...traces.endless], missing };
}

/** How many of these replicas ran side by side in a period, so that a pod and its replacement count once. */
function mostAtOnce(replicas: readonly ReplicaRow[], { since, until }: Window): number {
  const steps = replicas
    .map(({ joined_at, left_at, gone_at, lease_until }) => ({
      from: joined_at,
      to: left_at ?? gone_at ?? lease_until,
    }))
    .filter(({ from, to }) => from - JOINING_MS <= until && to >= since)
    .flatMap(({ from, to }) => [
      { at: from, by: 1 },
      { at: Math.max(to, from + 1), by: -1 },
    ]);
  let [running, most] = [0, 0];
  for (const { by } of steps.toSorted((a, b) => a.at - b.at || a.by - b.by))
    most = Math.max(most, (running += by));
  return most;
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
