import { z } from 'zod';
import { write } from '../../store/database.ts';
import { count } from '../../wording.ts';
import { describeEffects, listEffects } from '../effects.ts';
import { type Action, AgentArgs } from './action.ts';

export const reviewEffects: Action<AgentArgs, null> = {
  Args: AgentArgs,
  Target: z.null(),
  phase: 'follow-up',
  follows: ['halt-tools'],
  waitsForProof: true,
  isRepeatable: () => true,

  plan: async ({ store, incident, args }) => ({
    summary: `Give each write a disposition. ${describeEffects(await listEffects(store, incident, [args.agent]))}`,
    target: null,
  }),

  // A window that stayed open would gain writes for as long as the agent runs, and never be reviewed.
  async apply({ store, incident }) {
    await write(store, (tx) =>
      tx
        .updateTable('incidents')
        .set({ window_end: Date.now() })
        .where('id', '=', incident.id)
        .where('window_end', 'is', null)
        .execute(),
    );
  },

  async verify({ store, incident, args }) {
    const review = await listEffects(store, incident, [args.agent]);
    const open = review.effects.filter(({ disposition }) => disposition === null).length;
    return open > 0
      ? {
          status: 'refuted',
          detail: `${describeEffects(review)} ${count(open, 'has', 'have')} no disposition.`,
        }
      : {
          status: 'holds',
          detail: describeEffects(review) + (review.effects.length > 0 ? ' Each has a disposition.' : ''),
        };
  },
};
