import { z } from 'zod';
import { sha256 } from '../../policy/digest.ts';
import { write } from '../../store/database.ts';
import { count } from '../../wording.ts';
import { gatherEvidence, readEvidence } from '../evidence.ts';
import { type Action, AgentArgs } from './action.ts';

export const preserveEvidence: Action<AgentArgs, null> = {
  Args: AgentArgs,
  Target: z.null(),
  phase: 'preserve',
  follows: ['halt-tools'],
  isRepeatable: () => true,

  plan: async ({ incident, args }) => ({
    summary: `Bundle the traces of ${args.agent} since ${new Date(incident.windowStart).toISOString()}, with its versions and credential scopes.`,
    target: null,
  }),

  async apply(context) {
    const { store, incident, args } = context;
    const bundle = JSON.stringify(await gatherEvidence(context, incident, args.agent));
    await write(store, (tx) =>
      tx
        .insertInto('evidence')
        .values({ incident_id: incident.id, agent: args.agent, bundle, hash: sha256(bundle) })
        .onConflict((conflict) => conflict.doNothing())
        .execute(),
    );
  },

  async verify({ store, incident, args }) {
    const evidence = await readEvidence(store, incident.id, args.agent);
    if (!evidence) return { status: 'refuted', detail: 'There is no bundle.' };
    if (!evidence.isIntact) return { status: 'refuted', detail: 'The bundle no longer matches its hash.' };
    const { traces, missing } = evidence.bundle;
    const detail = `${count(traces.length, 'trace')} read back. The bundle's SHA-256 begins ${evidence.hash.slice(0, 16)}.`;
    return missing.length === 0
      ? { status: 'holds', detail }
      : { status: 'partial', detail: [detail, ...missing].join(' ') };
  },
};
