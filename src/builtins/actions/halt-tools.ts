import { z } from 'zod';
import { checkAgentIsKnown } from '../../halts/agents.ts';
import { haltProof } from '../../halts/proof.ts';
import { liveReplicas } from '../../halts/replicas.ts';
import { switchesOf, syncSwitches } from '../../halts/switches.ts';
import { unknownTools } from '../../halts/tools.ts';
import { describeScope } from '../../policy/describe-scope.ts';
import { covers, HaltScope } from '../../policy/halt.ts';
import { type Store, write } from '../../store/database.ts';
import { placeHalt, readHalts } from '../../store/halts.ts';
import { writeLeases } from '../../store/leases.ts';
import { readAttempts } from '../../store/steps.ts';
import { count } from '../../wording.ts';
import { agentOf, readIncident } from '../../incidents/incident.ts';
import { AgentArgs, ownAction } from './own-action.ts';

const Args = AgentArgs.extend({
  scope: z.enum(['writes', 'all']).default('writes'),
  tools: z.array(z.string().min(1)).min(1).optional(),
});

export const haltTools = ownAction<z.infer<typeof Args>, HaltScope>({
  name: 'halt-tools',
  args: Args,
  target: HaltScope,
  phase: 'contain',
  contains: true,
  watchesReplicas: true,
  // Longer than the longest lease, so that a dead replica's can lapse.
  timeout: '65s',
  repeatable: true,

  async plan(context) {
    const { agent, scope, tools } = context.args;
    await checkAgentIsKnown(context, agent);
    const live = count((await liveReplicas(context, agent)).length, 'live replica');
    return {
      summary: [
        `Stop ${describeScope(tools ?? scope)} of ${agent} on ${live}.`,
        ...switchesOf(context, agent).map(({ effect }) => effect),
        ...(await unknownTools(context, agent, tools ?? [])),
      ].join(' '),
      target: tools ?? scope,
    };
  },

  async apply(context, scope) {
    const { store, leases, bus, incident, args } = context;
    await write(store, async (tx) => {
      // Checked in the transaction, so that mending drift can never undo a resume.
      if (await hasResumed(tx, incident.id, args.agent)) return;
      await writeLeases(leases, [args.agent], (halts) => placeHalt(halts, args.agent, incident.id, scope));
    });
    bus.emit('halts');
    await syncSwitches(context, args.agent, incident.id);
  },

  async verify(context, scope) {
    const { leases, incident, args } = context;
    const halt = (await readHalts(leases, args.agent)).find(
      (one) => one.holder === incident.id && covers(one.scope, scope),
    );
    return halt
      ? haltProof(context, args.agent, { ...halt, scope })
      : { status: 'refuted', detail: 'The halt is not in place.' };
  },

  mustLast: async ({ store, incident, args }) => !(await hasResumed(store, incident.id, args.agent)),
});

async function hasResumed(store: Store, incidentId: string, agent: string): Promise<boolean> {
  const incident = await readIncident(store, incidentId);
  for (const step of incident.runbook.steps) {
    if (step.action !== 'resume-tools' || agentOf(incident, step) !== agent) continue;
    if ((await readAttempts(store, { incident_id: incident.id, id: step.id })).length > 0) return true;
  }
  return false;
}
