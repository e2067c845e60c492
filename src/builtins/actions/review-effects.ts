import { z } from 'zod';
import { write } from '../../store/database.ts';
import { closeWindow } from '../../store/incidents.ts';
import { count } from '../../wording.ts';
import { awaitDelivery } from '../../incidents/delivery.ts';
import { describeEffects, reviewOfAgents, summarizeEffects, TOTALS_ALONE } from '../../incidents/effects.ts';
import { readIncident } from '../../incidents/incident.ts';
import { AgentArgs, ownAction } from './own-action.ts';

export const reviewEffects = ownAction<AgentArgs, null>({
  name: 'review-effects',
  args: AgentArgs,
  target: z.null(),
  phase: 'follow-up',
  reviewsEffects: true,
  follows: ['halt-tools'],
  waitsForProof: true,
  repeatable: true,

  plan: async (context) => ({
    summary: `Give each write a disposition. ${describeEffects(await reviewOfAgents(context, context.incident, [context.args.agent], TOTALS_ALONE))}`,
    target: null,
  }),

  // A window that stayed open would gain writes for as long as the agent runs, and never be reviewed.
  async apply({ store, incident }) {
    await write(store, (tx) => closeWindow(tx, incident.id));
  },

  async verify(context) {
    const { agent } = context.args;
    // The pass that closed the window began with it open.
    const incident = await readIncident(context.store, context.incident.id);
    if (incident.windowEnd !== null) await awaitDelivery(context, agent, incident.windowEnd);
    const review = await reviewOfAgents(context, incident, [agent], TOTALS_ALONE);
    const { writes, undecided } = review.totals;
    const [seen, uncovered] = [summarizeEffects(review), review.missing];
    return undecided > 0
      ? { status: 'refuted', detail: `${seen} ${count(undecided, 'has', 'have')} no disposition.`, uncovered }
      : { status: 'holds', detail: writes > 0 ? `${seen} Each has a disposition.` : seen, uncovered };
  },
});
