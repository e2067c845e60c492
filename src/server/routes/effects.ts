import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { type Review, reviewOf, selectEffects } from '../../incidents/effects.ts';
import { effectsCsv } from '../../incidents/effects-csv.ts';
import { readIncident } from '../../incidents/incident.ts';
import { Disposal, dispose, widenWindow } from '../../incidents/review.ts';
import { TraceId } from '../../policy/event.ts';
import type { Store } from '../../store/database.ts';
import { bundleText, type Part, readHeads } from '../../store/evidence.ts';
import { bodyOf, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';
import { beginIncidentReading, heldTrace } from '../incident-reading.ts';
import { sendJsonPieces, withList, withText } from '../pieces.ts';

export const Widening = z.object({ sinceMs: z.int().min(0) });
export const EffectPage = z.object({
  limit: z.coerce.number().int().min(0).optional().describe('Left out, all are listed.'),
  offset: z.coerce.number().int().min(0).default(0),
});

/** What an incident's agents did. */
export function effectRoutes(services: Services): Hono<Env> {
  const { store, keyring } = services;
  const [mayRead, mayAct] = [permit(store, 'traces.read'), permit(store, 'incidents.act')];

  /** The review, with only the effects that the query selects. */
  async function selected(
    c: Context<Env>,
    id: string,
    action: 'effects.read' | 'effects.reveal',
  ): Promise<Review> {
    const review = await reviewOf(services, await beginIncidentReading(services, c.var.caller, id, action));
    const { ids, repeats, tool } = c.req.query();
    const selection = { ids: ids?.split(','), repeats: repeats === 'true', tool };
    return { ...review, effects: selectEffects(review.effects, selection) };
  }

  return new Hono<Env>()
    .get('/incidents/:id/effects', mayRead, async (c) => {
      const { limit = Infinity, offset } = parseOrThrow(EffectPage, c.req.query(), 'the query');
      const { effects, ...review } = await selected(c, c.req.param('id'), 'effects.read');
      const end = offset + limit;
      const next = end < effects.length ? end : undefined;
      return sendJsonPieces(c, withList({ ...review, next }, 'effects', effects.slice(offset, end)));
    })
    .get('/incidents/:id/effects/revealed', mayAct, async (c) => {
      const { effects, complete, missing } = await selected(c, c.req.param('id'), 'effects.reveal');
      return sendJsonPieces(c, withText({ complete, missing }, 'csv', effectsCsv(effects, keyring)));
    })
    .get('/incidents/:id/evidence', mayAct, async (c) => {
      const { id } = await beginIncidentReading(services, c.var.caller, c.req.param('id'), 'evidence.read');
      return sendJsonPieces(c, bundlesAsJson(store, await readHeads(store, id)));
    })
    .get('/incidents/:id/evidence/:trace', mayAct, async (c) => {
      const id = parseOrThrow(TraceId, c.req.param('trace').toLowerCase(), 'the trace id');
      const incident = await beginIncidentReading(services, c.var.caller, c.req.param('id'), 'evidence.read');
      return c.json({ id, events: await heldTrace(store, incident, id) });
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

async function* bundlesAsJson(store: Store, heads: readonly Part[]): AsyncGenerator<string> {
  yield '{"evidence":[';
  for (const [index, head] of heads.entries()) {
    if (index > 0) yield ',';
    yield* withText({ agent: head.agent, hash: head.hash }, 'bundle', bundleText(store, head));
  }
  yield ']}';
}
