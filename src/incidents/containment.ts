import { AgentConfig } from '../config/agents.ts';
import { NotFoundError } from '../errors.ts';
import { declared, Name, suggest } from '../policy/names.ts';
import { allOf, type Observation } from '../proof.ts';
import { type Halt, readEpochs, readReplicas } from '../store/halts.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { count, someOf } from '../wording.ts';
import type { Services } from './services.ts';
import { type SwitchView, viewSwitches } from './switches.ts';

const MAX_NAMES = 10;

/** Where one replica stands with one halt. */
export type Standing = 'acknowledged' | 'lapsed' | 'awaited' | 'not-enforcing' | 'out-of-reach';

const STANDING_WORDS: Record<Standing, string> = {
  acknowledged: 'acknowledged',
  lapsed: 'lease lapsed or given back',
  awaited: 'not yet acknowledged',
  'not-enforcing': 'only observing, so free to write',
  'out-of-reach': 'silent with keep-last, so perhaps still writing',
};

/** An agent's settings. One that only its guard has announced has the defaults. */
export function agentSettings({ project }: Pick<Services, 'project'>, agent: string): AgentConfig {
  return declared(project.config.agents, agent) ?? AgentConfig.parse({});
}

export async function knownAgents({ project, store }: Services): Promise<string[]> {
  return [
    ...new Set([...Object.keys(project.config.agents), ...(await readEpochs(store)).keys()]),
  ].toSorted();
}

/** A halt of a mistyped name would look like success and stop nothing. */
export async function checkAgentIsKnown(services: Services, agent: string): Promise<void> {
  const known = await knownAgents(services);
  if (known.includes(agent)) return;
  const shown = Name.safeParse(agent).success ? `"${agent}"` : 'of that name';
  throw new NotFoundError(
    `There is no agent ${shown}: firebreak.yaml does not declare it, and no guard has asked for its lease. ${suggest(agent, known)}`,
  );
}

export async function liveReplicas({ store }: Services, agent: string): Promise<ReplicaRow[]> {
  return (await readReplicas(store, agent)).filter((replica) => isLive(replica, Date.now()));
}

export function isLive(replica: ReplicaRow, now: number): boolean {
  return replica.lease_until > now;
}

/** Where a replica stands, or nothing if it was gone before the halt. */
export function standingOf(replica: ReplicaRow, halt: Halt, now: number): Standing | undefined {
  const isCutOff = replica.left_at === null && !isLive(replica, now);
  const hasHeard = replica.epoch !== null && replica.epoch >= halt.epoch;
  if (replica.mode === 'enforce' && isCutOff && !hasHeard && replica.when_unreachable === 'keep-last') {
    return 'out-of-reach';
  }
  if (replica.lease_until < halt.placedAt) return undefined;
  if (replica.mode !== 'enforce') return replica.left_at === null ? 'not-enforcing' : 'lapsed';
  if (hasHeard) return 'acknowledged';
  return isLive(replica, now) ? 'awaited' : 'lapsed';
}

/** Reads back, switch by switch and replica by replica, whether a halt is in force. */
export async function haltProof(services: Services, agent: string, halt: Halt): Promise<Observation> {
  const switches = await viewSwitches(services, agent, halt.holder);
  const arePodsGone = switches.some(({ state }) => state === 'stopped');
  const leases = await leaseProof(services, agent, halt, arePodsGone);
  return allOf([...switches.map(switchProof), ...(leases.detail ? [leases] : [])]);
}

function switchProof({ state, isHeld, detail }: SwitchView): Observation {
  if (state === 'unreachable') return { status: 'pending', detail };
  if (state === 'refusing') return { status: 'partial', detail };
  if (state === 'off') return { status: 'refuted', detail };
  if (!isHeld) return { status: 'refuted', detail: `${detail} This halt does not hold it.` };
  return { status: state === 'stopping' ? 'pending' : 'holds', detail };
}

async function leaseProof(
  services: Services,
  agent: string,
  halt: Halt,
  arePodsGone: boolean,
): Promise<Observation> {
  const now = Date.now();
  const replicas = (await readReplicas(services.store, agent)).flatMap((replica) => {
    const standing = standingOf(replica, halt, now);
    // With the pods gone, a silent replica is a dead one. One that still holds a lease runs somewhere else.
    if (arePodsGone && !isLive(replica, now)) return [];
    return standing ? [{ ...replica, standing }] : [];
  });
  const groups = Object.entries(STANDING_WORDS).flatMap(([standing, words]) => {
    const group = replicas.filter((replica) => replica.standing === standing);
    return group.length > 0 ? [`${count(group.length, 'replica')} ${words} (${namesOf(group)}).`] : [];
  });
  const busy = replicas.filter((replica) => replica.writes_in_flight > 0);
  if (busy.length > 0) {
    const writes = busy.reduce((sum, replica) => sum + replica.writes_in_flight, 0);
    groups.push(`${count(writes, 'write')} in flight at last report (${namesOf(busy)}).`);
  }
  if (
    halt.scope !== 'writes' &&
    replicas.some((replica) => replica.standing === 'lapsed' && replica.left_at === null)
  ) {
    groups.push(
      'A lapsed lease stops writes alone: if such a replica still runs, so do its reads and replies.',
    );
  }
  const has = (standing: Standing): boolean => replicas.some((replica) => replica.standing === standing);
  const expected = arePodsGone ? 0 : agentSettings(services, agent).replicas;
  if (has('awaited')) return { status: 'pending', detail: groups.join(' ') };
  if (replicas.length < expected) {
    groups.push(
      `${agent} should have ${count(expected, 'replica')}, and ${replicas.length} asked for a lease.`,
    );
  }
  const isWhole = replicas.length >= expected && !has('not-enforcing') && !has('out-of-reach');
  return { status: isWhole ? 'holds' : 'partial', detail: groups.join(' ') };
}

export function namesOf(replicas: readonly ReplicaRow[]): string {
  return someOf(
    replicas.map(({ name }) => name),
    MAX_NAMES,
  );
}
