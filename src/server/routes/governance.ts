import { randomBytes } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { Reason } from '../../incidents/decisions.ts';
import { readIncidentRow } from '../../incidents/incident.ts';
import { acceptForStep, purgingWith } from '../../incidents/purging.ts';
import { Name } from '../../names.ts';
import { Purpose } from '../../roles.ts';
import { audit, auditAlone } from '../../store/audit.ts';
import { write } from '../../store/database.ts';
import { highestClassOf } from '../../store/traces.ts';
import { listHolds, placeHold, releaseHold } from '../../purges/holds.ts';
import { runPass } from '../../purges/pass.ts';
import { checkConfirmed, type Confirmed, planAfter, planPurge } from '../../purges/plan.ts';
import { acceptStore, listReceipts, readReceipt, type Receipt } from '../../purges/receipt.ts';
import { MAX_RECEIPTS, recordPurge, type Request } from '../../purges/record.ts';
import { expire } from '../../purges/retention.ts';
import { Selecting } from '../../purges/selector.ts';
import { bodyOf, checkRight, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

const Stores = z.array(Name).min(1).optional();
const ConfirmedStore = z.object({
  name: Name,
  found: z.int().nullable(),
  matches: z.array(z.object({ name: z.string(), isWhole: z.boolean() })).default([]),
});

export const PlanRequest = z
  .object({
    selector: Selecting.optional(),
    stores: Stores,
    after: z
      .string()
      .optional()
      .describe("A purge's id, in place of a selector: what turned up after its window."),
  })
  .refine(
    ({ selector, stores, after }) => after === undefined || !(selector ?? stores),
    '`after` takes no selector and no stores',
  );
export const PurgeRequest = z.object({
  selector: Selecting,
  stores: Stores,
  confirmed: z
    .array(ConfirmedStore)
    .optional()
    .describe("A plan's `stores`. A purge that would take more is refused."),
});
export const HoldRequest = z.object({ owner: Name, reason: Reason, scope: Selecting });
export const Limit = z.coerce.number().int().min(1).max(MAX_RECEIPTS).default(50);
export const PassRequest = z.object({ compact: z.boolean().default(false) });
export const DeletionPurpose = Purpose.default('incident');
export const Acceptance = z.object({ reason: Reason });

/** Purges, their receipts, legal holds and retention. */
export function governanceRoutes(services: Services): Hono<Env> {
  const { store } = services;
  const purging = purgingWith(services);
  const mayRead = permit(store, 'incidents.read');
  const mayDelete = permit(store, 'traces.delete', async (c) => {
    // Finding a subject's traces is work that a refused caller may not cause, so only named ones have a class.
    const named = PurgeRequest.safeParse(await c.req.json().catch(() => {})).data?.selector.traces;
    return named && highestClassOf(store, named);
  });
  const mayHold = permit(store, 'holds.manage');
  const actorOf = (c: Context<Env>): string => c.var.caller.name;

  return new Hono<Env>()
    .post('/purges/plan', mayDelete, async (c) => {
      const { selector = {}, stores, after } = await bodyOf(c, PlanRequest);
      const plan = await (after === undefined
        ? planPurge(purging, selector, stores)
        : planAfter(purging, after));
      await auditAlone(store, { actor: actorOf(c), action: 'purges.plan' });
      return c.json(plan);
    })
    .post('/purges', mayDelete, async (c) => {
      const { selector, stores, confirmed } = await bodyOf(c, PurgeRequest);
      return c.json(await purgeNow(services, deleterOf(c), selector, stores, confirmed), 201);
    })
    .get('/purges', mayRead, async (c) =>
      c.json({ receipts: await listReceipts(store, parseOrThrow(Limit, c.req.query('limit'), 'limit')) }),
    )
    .get('/purges/:id', mayRead, async (c) => c.json(await readReceipt(store, c.req.param('id'))))
    .post('/purges/:id/passes', mayDelete, async (c) => {
      const { compact } = await bodyOf(c, PassRequest);
      const { id } = await readReceipt(store, c.req.param('id'));
      await auditAlone(store, { actor: actorOf(c), action: 'purges.retry', object: id });
      await runPass(purging, id, { reason: 'retry', mustCompact: compact });
      return c.json(await readReceipt(store, id));
    })
    .post('/purges/:id/stores/:name/accept', permit(store, 'incidents.act'), async (c) => {
      const { reason } = await bodyOf(c, Acceptance);
      const { id, incident, step } = await readReceipt(store, c.req.param('id'));
      const name = c.req.param('name');
      if (incident && step) {
        await acceptForStep(services, c.var.caller, { id, incident, step }, name, reason);
      } else {
        await checkRight(store, c.var.caller, 'traces.delete');
        await write(store, async (tx) => {
          await acceptStore(tx, id, name, { actor: actorOf(c), reason });
          await audit(tx, { actor: actorOf(c), action: 'purges.accept', object: id });
        });
      }
      return c.json(await readReceipt(store, id));
    })
    .get('/incidents/:id/receipts', mayRead, async (c) => {
      const { id } = await readIncidentRow(store, c.req.param('id'));
      return c.json({ receipts: await listReceipts(store, MAX_RECEIPTS, id) });
    })
    .post('/retention', mayDelete, async (c) => {
      await auditAlone(store, { actor: actorOf(c), action: 'retention.run' });
      return c.json(await expire(purging));
    })
    .post('/holds', mayHold, async (c) =>
      c.json({ id: await placeHold(purging, actorOf(c), await bodyOf(c, HoldRequest)) }, 201),
    )
    .get('/holds', mayHold, async (c) => {
      await auditAlone(store, { actor: actorOf(c), action: 'holds.read' });
      return c.json({ holds: await listHolds(purging) });
    })
    .delete('/holds/:id', mayHold, async (c) => {
      const receipts: Receipt[] = [];
      for (const id of await releaseHold(store, actorOf(c), c.req.param('id'))) {
        await runPass(purging, id);
        receipts.push(await readReceipt(store, id));
      }
      return c.json({ id: c.req.param('id'), receipts });
    });
}

/** Who asks for a deletion, and why. */
export function deleterOf(c: Context<Env>): { actor: string; purpose: Purpose } {
  return {
    actor: c.var.caller.name,
    purpose: parseOrThrow(DeletionPurpose, c.req.query('purpose'), 'purpose'),
  };
}

/** Records a purge and runs its first pass. Its workflow does the rest. */
export async function purgeNow(
  services: Services,
  requester: Pick<Request, 'actor' | 'purpose'>,
  selector: Selecting,
  stores?: readonly string[],
  confirmed?: readonly Confirmed[],
): Promise<Receipt> {
  const purging = purgingWith(services);
  const plan = await planPurge(purging, selector, stores);
  if (confirmed) checkConfirmed(services.project, plan, confirmed);
  const id = `purge-${randomBytes(5).toString('hex')}`;
  await write(services.store, (tx) => recordPurge(tx, purging, { id, ...requester }, plan));
  await runPass(purging, id);
  return readReceipt(services.store, id);
}
