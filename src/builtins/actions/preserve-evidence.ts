import { z } from 'zod';
import { count, timestamp } from '../../wording.ts';
import { hashOf } from '../../store/evidence.ts';
import { readEvidence } from '../../incidents/evidence.ts';
import { readIncident } from '../../incidents/incident.ts';
import { lacking, takeEvidence } from '../../incidents/take-evidence.ts';
import { AgentArgs, ownAction } from './own-action.ts';

/** Where the window started when the step was planned. A stored plan may not say. */
const Target = z.object({ since: z.int() }).nullable();

export const preserveEvidence = ownAction<AgentArgs, z.infer<typeof Target>>({
  name: 'preserve-evidence',
  args: AgentArgs,
  target: Target,
  phase: 'preserve',
  follows: ['halt-tools'],
  repeatable: true,

  plan: async ({ incident, args }) => ({
    summary: `Bundle the traces of ${args.agent} since ${new Date(incident.windowStart).toISOString()}, with its versions and credential scopes.`,
    target: { since: incident.windowStart },
  }),

  async isOutdated({ store, incident, args }, target) {
    const since = target?.since ?? (await readEvidence(store, incident.id, args.agent))?.bundle?.since;
    return since !== undefined && incident.windowStart < since;
  },

  apply: async (context) =>
    takeEvidence(context, await readIncident(context.store, context.incident.id), context.args.agent),

  async verify({ store, incident, args }) {
    const evidence = await readEvidence(store, incident.id, args.agent);
    if (!evidence) return { status: 'refuted', detail: 'There is no bundle.' };
    const { head, bundle } = evidence;
    if (!bundle || (await hashOf(store, head)) !== head.hash)
      return { status: 'refuted', detail: 'The bundle no longer matches its hash.' };
    const { traces, why } = await lacking(store, head, bundle);
    const period = `${timestamp(bundle.since)} to ${timestamp(bundle.until ?? bundle.takenAt)}`;
    return {
      status: 'holds',
      detail: `${count(traces, 'trace')} read back, from ${period}. The bundle's SHA-256 begins ${head.hash.slice(0, 16)}.`,
      uncovered: [
        ...(incident.windowStart < bundle.since ? ['The window now starts before the bundle does.'] : []),
        ...bundle.missing,
        ...why,
      ],
    };
  },
});
