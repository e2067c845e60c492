import { allOf, type Observation } from '../proof.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { type Halt, readHalts } from '../store/halts.ts';
import { count } from '../wording.ts';
import { agentSettings } from './agents.ts';
import { breaches } from './breaches.ts';
import { replicasAfterAskingCluster } from './gone.ts';
import { namesOf } from './replicas.ts';
import type { HaltReadServices } from './services.ts';
import { type HaltRequirement, requirementOf, placesFilled, type Standing, standingOf } from './standing.ts';
import { type SwitchView, viewSwitches } from './switches.ts';
import { unknownTools } from './tools.ts';

const SEEN: Partial<Record<Standing, string>> = {
  acknowledged: 'acknowledged',
  'started-halted': 'started under the halt',
  lapsed: 'lease lapsed or given back',
  gone: 'seen to have ended',
  awaited: 'not yet acknowledged',
};

/** Reads back, switch by switch and replica by replica, whether a halt is in force. */
export async function haltProof(services: HaltReadServices, agent: string, halt: Halt): Promise<Observation> {
  const { leases, project } = services;
  const switches = await viewSwitches(services, agent, halt.holder);
  const unknown = Array.isArray(halt.scope) ? await unknownTools(services, agent, halt.scope) : [];
  const requirement = requirementOf(halt, await readHalts(leases, agent), project.config.tools);
  const arePodsGone = switches.some(({ state }) => state === 'stopped');
  const expected = arePodsGone ? 0 : agentSettings(services, agent).replicas;
  const replicas = await replicasAfterAskingCluster(services, agent);
  const breached = await breaches(services, agent, halt, replicas, requirement);
  return allOf([
    ...switches.map(switchProof),
    leaseProof(agent, replicas, requirement, expected),
    { status: 'holds', detail: '', uncovered: [...unknown, ...breached] },
  ]);
}

function switchProof({ state, isHeld, detail }: SwitchView): Observation {
  if (state === 'unreachable') return { status: 'pending', detail };
  if (state === 'refusing') return { status: 'partial', detail: '', uncovered: [detail] };
  if (state === 'off') return { status: 'refuted', detail };
  if (!isHeld) return { status: 'refuted', detail: `${detail} This halt does not hold it.` };
  return { status: state === 'stopping' ? 'pending' : 'holds', detail };
}

function leaseProof(
  agent: string,
  all: readonly ReplicaRow[],
  requirement: HaltRequirement,
  expected: number,
): Observation {
  const standings = new Map(all.map((replica) => [replica, standingOf(replica, requirement)]));
  const withStanding = (standing: string): ReplicaRow[] =>
    all.filter((one) => standings.get(one) === standing);
  const stated = withStanding('stated-gone');
  const busy = all.filter((replica) => standings.get(replica) && replica.writes_in_flight > 0);
  const inFlight = busy.reduce((sum, replica) => sum + replica.writes_in_flight, 0);
  const seen = [
    ...Object.entries(SEEN).flatMap(([standing, words]) => sentence(withStanding(standing), words)),
    ...[...new Set(stated.map(({ stated_by }) => stated_by))].flatMap((person) =>
      sentence(
        stated.filter(({ stated_by }) => stated_by === person),
        `gone, as stated by ${person}`,
      ),
    ),
    ...(inFlight > 0 ? [`${count(inFlight, 'write')} in flight at last report (${namesOf(busy)}).`] : []),
  ];

  const isAwaited = withStanding('awaited').length > 0;
  const filled = placesFilled(all, requirement);
  const running = requirement.isMetByLapse ? 'writing' : 'running';
  const uncovered = [
    ...sentence(withStanding('not-enforcing'), 'only observing, so free to write'),
    ...sentence(withStanding('out-of-reach'), `silent, so perhaps still ${running}`).map(
      (text) => `${text} If one has ended, state that the replica is gone.`,
    ),
    ...(filled < expected && !isAwaited
      ? [`${agent} should have ${count(expected, 'replica')}, and ${filled} asked for a lease.`]
      : []),
  ];
  return { status: isAwaited ? 'pending' : 'holds', detail: seen.join(' '), uncovered };
}

function sentence(replicas: readonly ReplicaRow[], words: string): string[] {
  return replicas.length > 0 ? [`${count(replicas.length, 'replica')} ${words} (${namesOf(replicas)}).`] : [];
}
