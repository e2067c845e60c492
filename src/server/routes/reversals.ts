import { effectId } from '../../incidents/effect.ts';
import { agentsOf, readIncident } from '../../incidents/incident.ts';
import { reconcile, ReconcileRequest } from '../../incidents/reconciling/reconcile.ts';
import { planReversal, ReversalSelection } from '../../incidents/reversing/plan.ts';
import { approveReversal, ReversalRequest, viewReversal } from '../../incidents/reversing/runs.ts';
import { reversalsOf } from '../../store/reversals.ts';
import { beginIncidentRead } from '../incident-read.ts';
import { whenReady, withList } from '../pieces.ts';
import { MIB, route } from '../route.ts';

/** Setting an incident's writes against the services' records, and undoing them. */
export const reversalRoutes = [
  route('POST incidents/:id/reconciliations', {
    summary: "Set the window's writes against the services' own records",
    notes: 'Records that were cut short settle nothing: `complete` is then false, and the counts are null.',
    right: 'incidents.act',
    body: ReconcileRequest,
    maxBodyBytes: 96 * MIB,
    async handle({ services, caller, params, body }) {
      const incident = await beginIncidentRead(services, caller, params.id, 'effects.read');
      return whenReady(reconcile(services, caller, incident, body));
    },
  }),
  route('POST incidents/:id/reversals/plan', {
    summary: 'Show what a reversal of these writes would do, and change nothing',
    right: 'traces.read',
    body: ReversalSelection,
    async handle({ services, caller, params, body }) {
      const incident = await beginIncidentRead(services, caller, params.id, 'effects.read');
      const { reversals, ...plan } = await planReversal(services, incident, agentsOf(incident), body);
      const shown = reversals.map(({ span, tool, does, keeps, attempts }) => ({
        effect: effectId(span),
        tool,
        does,
        /** The write of the same identity that is to stay. */
        keeps: keeps === null ? null : effectId(keeps),
        attempts,
      }));
      return withList(plan, 'reversals', shown);
    },
  }),
  route('POST incidents/:id/reversals', {
    summary: 'Approve that plan, and start its workflow',
    right: 'incidents.act',
    body: ReversalRequest,
    statuses: [201],
    async handle({ services, caller, params, body }) {
      const incident = await beginIncidentRead(services, caller, params.id, 'effects.read');
      return { run: await approveReversal(services, caller, incident, body) };
    },
  }),
  route('GET incidents/:id/reversals', {
    summary: "List the incident's reversals, each with its proof",
    right: 'incidents.read',
    async handle({ services: { store }, params }) {
      const { id } = await readIncident(store, params.id);
      return withList({}, 'reversals', (await reversalsOf(store, id)).map(viewReversal));
    },
  }),
];
