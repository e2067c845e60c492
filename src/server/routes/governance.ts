import { randomBytes } from 'node:crypto';
import type { Context } from 'hono';
import { z } from 'zod';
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
import { MAX_RECEIPTS, recordPurge, type PurgeOrder } from '../../purges/record.ts';
import { expire } from '../../purges/retention.ts';
import { SelectorInput } from '../../purges/selector.ts';
import { checkRight } from '../access.ts';
import type { Services } from '../context.ts';
import { whenReady } from '../pieces.ts';
import { route } from '../route.ts';

const Stores = z.array(Name).min(1).optional();
const ConfirmedStore = z.object({
  name: Name,
  found: z.int().nullable(),
  matches: z.array(z.object({ name: z.string(), isWhole: z.boolean() })).default([]),
});

const PlanRequest = z
  .object({
    selector: SelectorInput.optional(),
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
const PurgeRequest = z.object({
  selector: SelectorInput,
  stores: Stores,
  confirmed: z
    .array(ConfirmedStore)
    .optional()
    .describe("A plan's `stores`. A purge that would take more is refused."),
});
export const DeletionPurpose = Purpose.default('incident');

/** Purges, their receipts, legal holds and retention. */
export const governanceRoutes = [
  route('POST purges/plan', {
    summary: 'Count what a purge would delete',
    right: 'traces.delete',
    objectOf: classOfNamedTraces,
    query: { purpose: DeletionPurpose },
    body: PlanRequest,
    async handle({ services, caller, body: { selector = {}, stores, after } }) {
      const purging = purgingWith(services);
      const planning = after === undefined ? planPurge(purging, selector, stores) : planAfter(purging, after);
      return whenReady(
        planning.then(async (plan) => {
          await auditAlone(services.store, { actor: caller.name, action: 'purges.plan' });
          return plan;
        }),
      );
    },
  }),
  route('POST purges', {
    summary: 'Record a purge, and run its first pass',
    right: 'traces.delete',
    objectOf: classOfNamedTraces,
    query: { purpose: DeletionPurpose },
    body: PurgeRequest,
    statuses: [201],
    handle: ({ services, caller, query: { purpose }, body: { selector, stores, confirmed } }) =>
      whenReady(purgeNow(services, { actor: caller.name, purpose }, selector, stores, confirmed)),
  }),
  route('GET purges', {
    summary: 'List the newest receipts',
    right: 'incidents.read',
    query: { limit: z.coerce.number<number | string>().int().min(1).max(MAX_RECEIPTS).default(50) },
    handle: async ({ services, query }) => ({ receipts: await listReceipts(services.store, query.limit) }),
  }),
  route('GET purges/:id', {
    summary: 'Read a receipt',
    right: 'incidents.read',
    handle: ({ services, params }) => readReceipt(services.store, params.id),
  }),
  route('POST purges/:id/passes', {
    summary: 'Read every store again, and delete what is found in the window',
    right: 'traces.delete',
    body: z.object({ compact: z.boolean().default(false) }),
    async handle({ services, caller, params, body }) {
      const { store } = services;
      const { id } = await readReceipt(store, params.id);
      await auditAlone(store, { actor: caller.name, action: 'purges.retry', object: id });
      const pass = runPass(purgingWith(services), id, { reason: 'retry', mustCompact: body.compact });
      return whenReady(pass.then(() => readReceipt(store, id)));
    },
  }),
  route('POST purges/:id/stores/:name/accept', {
    summary: 'Answer for a store that is short of gone',
    notes: 'Outside an incident it also takes `traces.delete`.',
    right: 'incidents.act',
    body: z.object({ reason: Reason }),
    async handle({ services, caller, params, body: { reason } }) {
      const { store } = services;
      const { id, incident, step } = await readReceipt(store, params.id);
      if (incident && step) {
        await acceptForStep(services, caller, { id, incident, step }, params.name, reason);
      } else {
        await checkRight(store, caller, 'traces.delete');
        await write(store, async (tx) => {
          await acceptStore(tx, id, params.name, { actor: caller.name, reason });
          await audit(tx, { actor: caller.name, action: 'purges.accept', object: id });
        });
      }
      return readReceipt(store, id);
    },
  }),
  route('GET incidents/:id/receipts', {
    summary: "List an incident's receipts",
    right: 'incidents.read',
    async handle({ services: { store }, params }) {
      const { id } = await readIncidentRow(store, params.id);
      return { receipts: await listReceipts(store, MAX_RECEIPTS, id) };
    },
  }),
  route('POST retention', {
    summary: 'Apply retention now',
    right: 'traces.delete',
    async handle({ services, caller }) {
      await auditAlone(services.store, { actor: caller.name, action: 'retention.run' });
      return expire(purgingWith(services));
    },
  }),
  route('POST holds', {
    summary: 'Place a legal hold',
    right: 'holds.manage',
    body: z.object({ owner: Name, reason: Reason, scope: SelectorInput }),
    statuses: [201],
    handle: async ({ services, caller, body }) => ({
      id: await placeHold(purgingWith(services), caller.name, body),
    }),
  }),
  route('GET holds', {
    summary: 'List holds',
    right: 'holds.manage',
    async handle({ services, caller }) {
      await auditAlone(services.store, { actor: caller.name, action: 'holds.read' });
      return { holds: await listHolds(purgingWith(services)) };
    },
  }),
  route('DELETE holds/:id', {
    summary: 'Release a hold, and finish the purges that waited',
    right: 'holds.manage',
    async handle({ services, caller, params }) {
      const receipts: Receipt[] = [];
      for (const id of await releaseHold(services.store, caller.name, params.id)) {
        await runPass(purgingWith(services), id);
        receipts.push(await readReceipt(services.store, id));
      }
      return { id: params.id, receipts };
    },
  }),
];

/** Finding a subject's traces is work that a refused caller may not cause, so only named ones have a class. */
async function classOfNamedTraces({ store }: Services, c: Context): Promise<string | undefined> {
  const named = PurgeRequest.safeParse(await c.req.json().catch(() => {})).data?.selector.traces;
  return named && highestClassOf(store, named);
}

/** Records a purge and runs its first pass. Its workflow does the rest. */
export async function purgeNow(
  services: Services,
  requester: Pick<PurgeOrder, 'actor' | 'purpose'>,
  selector: SelectorInput,
  stores?: readonly string[],
  confirmed?: readonly Confirmed[],
): Promise<Receipt> {
  const purging = purgingWith(services);
  const plan = await planPurge(purging, selector, stores);
  if (confirmed) checkConfirmed(services.plugins, plan, confirmed);
  const id = `purge-${randomBytes(5).toString('hex')}`;
  await write(services.store, (tx) => recordPurge(tx, purging, { id, ...requester }, plan));
  await runPass(purging, id);
  return readReceipt(services.store, id);
}
