import { z } from 'zod';
import { liveReplicas, namesOf } from '../../halts/replicas.ts';
import { type SwitchView, syncSwitches, viewSwitches } from '../../halts/switches.ts';
import { allOf, type Observation } from '../../proof.ts';
import { type Store, write } from '../../store/database.ts';
import { readEpochs, readHalts, releaseHalt } from '../../store/halts.ts';
import { updateIncident } from '../../store/incidents.ts';
import { writeLeases } from '../../store/leases.ts';
import { readSteps } from '../../store/steps.ts';
import { count } from '../../wording.ts';
import { ancestorsOf } from '../../incidents/runbook.ts';
import { readIncident, stepOf, titleOf } from '../../incidents/incident.ts';
import { purgeBeforeResume } from '../../incidents/purging.ts';
import type { Services } from '../../incidents/services.ts';
import { AgentArgs, ownAction } from './own-action.ts';

export const resumeTools = ownAction<AgentArgs, null>({
  name: 'resume-tools',
  args: AgentArgs,
  target: z.null(),
  phase: 'recover',
  endsContainment: true,
  watchesReplicas: true,
  follows: ['halt-tools', 'rotate-credentials', 'restore-prompt', 'purge-data'],
  requires: 'halt-tools',
  lasts: false,
  repeatable: true,

  async plan({ store, incident, stepId, args }) {
    const unproven = await unprovenBefore(store, incident.id, stepId);
    const warning = unproven.length > 0 ? ` Mind that ${unproven.join(', and ')}.` : '';
    return { summary: `Release this incident's halt of ${args.agent}.${warning}`, target: null };
  },

  async apply(context) {
    const { store, leases, bus, incident, args } = context;
    await purgeBeforeResume(context, incident);
    // The window is moved first, so that a crash in between leaves a halt to release and the move is made again.
    if ((await readHalts(leases, args.agent)).some(({ holder }) => holder === incident.id))
      await write(store, (tx) => updateIncident(tx, incident.id, { window_end: Date.now() }));
    await writeLeases(leases, [args.agent], (tx) => releaseHalt(tx, args.agent, incident.id));
    bus.emit('halts');
    await syncSwitches(context, args.agent, incident.id);
  },

  async verify(context) {
    const { incident, args } = context;
    const switches = await viewSwitches(context, args.agent, incident.id);
    return allOf([await leaseProof(context, args.agent, incident.id), ...switches.map(switchProof)]);
  },
});

async function unprovenBefore(store: Store, incidentId: string, stepId: string): Promise<string[]> {
  const rows = await readSteps(store, incidentId);
  // A preview has no incident in the store.
  if (rows.length === 0) return [];
  const incident = await readIncident(store, incidentId);
  const before = ancestorsOf(incident.runbook.steps, stepOf(incident, stepId));
  return rows
    .filter(({ id, state }) => before.has(id) && state !== 'verified')
    .map(({ id, state }) => `"${titleOf(stepOf(incident, id))}" is ${state}`);
}

function switchProof({ state, isHeld, detail }: SwitchView): Observation {
  if (isHeld) return { status: 'refuted', detail };
  if (state === 'unreachable') return { status: 'pending', detail };
  return { status: state === 'off' ? 'holds' : 'partial', detail };
}

async function leaseProof(services: Services, agent: string, holder: string): Promise<Observation> {
  const { leases } = services;
  const holders = [...new Set((await readHalts(leases, agent)).map((halt) => halt.holder))];
  if (holders.includes(holder)) return { status: 'refuted', detail: 'The halt is still in place.' };
  if (holders.length > 0) {
    return {
      status: 'partial',
      detail: `This incident let go. Tools stay halted by ${holders.join(', ')}.`,
    };
  }
  const epoch = (await readEpochs(leases)).get(agent) ?? 0;
  const live = await liveReplicas(services, agent);
  const behind = live.filter((replica) => (replica.epoch ?? replica.joined_epoch) < epoch);
  if (behind.length > 0) return { status: 'pending', detail: `Not yet heard by ${namesOf(behind)}.` };
  if (live.length === 0) return { status: 'partial', detail: 'No halt is left, and no replica is live.' };
  return {
    status: 'holds',
    detail: `No halt is left, and ${count(live.length, 'replica')} acknowledged that.`,
  };
}
