import { z } from 'zod';
import { readIncident } from '../../incidents/incident.ts';
import { listedTools, observationOf, reconcileAll } from '../../incidents/reconciling/reconcile.ts';
import { write } from '../../store/database.ts';
import { closeWindow } from '../../store/incidents.ts';
import { AgentArgs, ownAction } from './own-action.ts';

const NO_RECORDS = 'No tool in firebreak.yaml has `records.url`, so there is nothing to reconcile with.';

/** Its target is the start of the window, since a wider window needs other records. */
export const reconcileEffects = ownAction<AgentArgs, number>({
  name: 'reconcile-effects',
  args: AgentArgs,
  target: z.number(),
  phase: 'follow-up',
  timeout: '30m',
  follows: ['halt-tools'],
  repeatable: true,
  verifiesOnWorker: () => true,

  async plan({ project, incident }) {
    const names = listedTools(project).map(([name]) => name);
    const summary =
      names.length > 0 ? `Set the window's writes against the records of ${names.join(', ')}.` : NO_RECORDS;
    return { summary, target: incident.windowStart };
  },

  isOutdated: ({ incident }, windowStart) => incident.windowStart < windowStart,

  // Records can speak only for a window that has ended.
  async apply({ project, store, incident }) {
    if (listedTools(project).length > 0) await write(store, (tx) => closeWindow(tx, incident.id));
  },

  // The reading is the proof, so the records are read again whenever a proof is: after a resume, and before `close`.
  async verify(context) {
    if (listedTools(context.project).length === 0) return { status: 'none', detail: NO_RECORDS };
    return observationOf(await reconcileAll(context, await readIncident(context.store, context.incident.id)));
  },
});
