import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { listEffects, type Review, selectEffects } from '../../incidents/effects.ts';
import { effectsCsv } from '../../incidents/effects-csv.ts';
import { agentsOf, type Incident, readIncident } from '../../incidents/incident.ts';
import { Disposal, dispose, widenWindow } from '../../incidents/review.ts';
import { audit } from '../../store/audit.ts';
import { write } from '../../store/database.ts';
import { bodyOf, permit } from '../access.ts';
import { checkIncidentClearance } from '../clearance.ts';
import type { Env, Services } from '../context.ts';

export const Widening = z.object({ sinceMs: z.int().min(0) });

/** What an incident's agents did. All of it comes from traces, so each read is on record before it is answered. */
export function effectRoutes(services: Services): Hono<Env> {
  const { store, keyring } = services;
  const [mayRead, mayAct] = [permit(store, 'traces.read'), permit(store, 'incidents.act')];

  async function audited(c: Context<Env>, id: string, action: string): Promise<Incident> {
    const incident = await readIncident(store, id);
    const right = action === 'evidence.read' ? 'traces.export' : 'traces.read';
    await checkIncidentClearance(services, c.var.caller, right, incident);
    await write(store, (tx) =>
      audit(tx, { actor: c.var.caller.name, action, object: incident.id, purpose: 'incident' }),
    );
    return incident;
  }
  const reviewOf = (incident: Incident): Promise<Review> => listEffects(store, incident, agentsOf(incident));

  return new Hono<Env>()
    .get('/incidents/:id/effects', mayRead, async (c) =>
      c.json(await reviewOf(await audited(c, c.req.param('id'), 'effects.read'))),
    )
    .get('/incidents/:id/effects/revealed', mayAct, async (c) => {
      const { effects } = await reviewOf(await audited(c, c.req.param('id'), 'effects.reveal'));
      const { ids, repeats, tool } = c.req.query();
      const selected = selectEffects(effects, { ids: ids?.split(','), repeats: repeats === 'true', tool });
      return c.json({ csv: effectsCsv(selected, keyring) });
    })
    .get('/incidents/:id/evidence', mayAct, async (c) => {
      const { id } = await audited(c, c.req.param('id'), 'evidence.read');
      return c.json({
        evidence: await store
          .selectFrom('evidence')
          .select(['agent', 'hash', 'bundle'])
          .where('incident_id', '=', id)
          .execute(),
      });
    })
    .post('/incidents/:id/dispositions', mayAct, async (c) =>
      c.json({
        disposed: await dispose(services, c.var.caller, c.req.param('id'), await bodyOf(c, Disposal)),
      }),
    )
    .post('/incidents/:id/window', mayAct, async (c) => {
      const { sinceMs } = await bodyOf(c, Widening);
      await widenWindow(services, c.var.caller, c.req.param('id'), sinceMs);
      return c.json({ windowStart: (await readIncident(store, c.req.param('id'))).windowStart });
    });
}
