import { z } from 'zod';
import { describeScope } from '../../policy/halt-words.ts';
import { HaltScope } from '../../policy/halt.ts';
import { type Store, write } from '../../store/database.ts';
import { placeHalt, readHalts } from '../../store/halts.ts';
import { readAttempts } from '../../store/steps.ts';
import { count } from '../../wording.ts';
import { checkAgentIsKnown, haltProof, liveReplicas } from '../containment.ts';
import { agentOf, type Incident } from '../incident.ts';
import { switchesOf, syncSwitches } from '../switches.ts';
import { type Action, AgentArgs } from './action.ts';

const Args = AgentArgs.extend({
  scope: z.enum(['writes', 'all']).default('writes'),
  tools: z.array(z.string().min(1)).min(1).optional(),
});

export const haltTools: Action<z.infer<typeof Args>, HaltScope> = {
  Args,
  Target: HaltScope,
  phase: 'contain',
  // Longer than the longest lease, so that a dead replica's can lapse.
  defaultTimeoutMs: 65_000,
  isRepeatable: () => true,

  async plan(context) {
    const { agent, scope, tools } = context.args;
    await checkAgentIsKnown(context, agent);
    const live = count((await liveReplicas(context, agent)).length, 'live replica');
    return {
      summary: [
        `Stop ${describeScope(tools ?? scope)} of ${agent} on ${live}.`,
        ...switchesOf(context, agent).map(({ effect }) => effect),
      ].join(' '),
      target: tools ?? scope,
    };
  },

  async apply(context, scope) {
    const { store, hints, incident, args } = context;
    await write(store, async (tx) => {
      // Checked in the transaction, so that mending drift can never undo a resume.
      if (await hasResumed(tx, incident, args.agent)) return;
      const earlier = (await readHalts(tx, args.agent)).find(({ holder }) => holder === incident.id);
      await placeHalt(tx, args.agent, incident.id, earlier ? wider(earlier.scope, scope) : scope);
    });
    hints.emit('halts');
    await syncSwitches(context, args.agent, incident.id);
  },

  async verify(context) {
    const { store, incident, args } = context;
    const halt = (await readHalts(store, args.agent)).find(({ holder }) => holder === incident.id);
    return halt
      ? haltProof(context, args.agent, halt)
      : { status: 'refuted', detail: 'The halt is not in place.' };
  },

  mustLast: async ({ store, incident, args }) => !(await hasResumed(store, incident, args.agent)),
};

async function hasResumed(store: Store, incident: Incident, agent: string): Promise<boolean> {
  for (const step of incident.runbook.steps) {
    if (step.action !== 'resume-tools' || agentOf(incident, step) !== agent) continue;
    if ((await readAttempts(store, { incident_id: incident.id, id: step.id })).length > 0) return true;
  }
  return false;
}

/** An incident holds one halt of an agent, so a second halt step adds to the first. */
function wider(a: HaltScope, b: HaltScope): HaltScope {
  if (Array.isArray(a) && Array.isArray(b)) return [...new Set([...a, ...b])];
  return a === 'writes' && b === 'writes' ? 'writes' : 'all';
}
