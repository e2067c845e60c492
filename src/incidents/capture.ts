import { describeGaps, traceGapsIn } from '../effects/coverage.ts';
import { agentSettings } from '../halts/agents.ts';
import { captureGaps } from '../halts/coverage.ts';
import { headCount } from '../halts/head-count.ts';
import { currentReplicas } from '../halts/replicas.ts';
import type { HaltReadServices } from '../halts/services.ts';
import { highestSensitivity } from '../policy/policy.ts';
import { purgedTracesIn } from '../store/kept-writes.ts';
import type { Window } from '../store/traces.ts';
import { count } from '../wording.ts';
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
  const placesFilledIn = headCount(capturing);
  const expected = Math.max(1, agentSettings(sources, agent).replicas);
  /** Whether as many replicas as the agent should have were there then, and none has lost an event. */
  const isVouchedFor = (period: Window): boolean => lost.length === 0 && placesFilledIn(period) >= expected;
  const reporting = placesFilledIn(window);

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
