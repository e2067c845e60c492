import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { OWN_BACKUPS, OWN_STORE } from '../../config/governance.ts';
import { notOneOf } from '../../config/problems.ts';
import { InputError } from '../../errors.ts';
import { agentSettings } from '../../halts/agents.ts';
import { digest } from '../../digest.ts';
import { allOf, NOTHING_TO_READ, type Observation } from '../../proof.ts';
import { write } from '../../store/database.ts';
import { findPurge } from '../../store/purges.ts';
import { readStep } from '../../store/steps.ts';
import { runPass } from '../../purges/pass.ts';
import { planPurge } from '../../purges/plan.ts';
import { readReceipt, type StoreReceipt } from '../../purges/receipt.ts';
import { recordPurge, takeUp } from '../../purges/record.ts';
import { namesAllOf, Selector, valuesOf } from '../../purges/selector.ts';
import { describeRange, isEmptied } from '../../purges/states.ts';
import { count } from '../../wording.ts';
import { askedIn, inWindow, PurgeArgs } from '../../incidents/purge-request.ts';
import { summaryOf } from '../../incidents/purge-summary.ts';
import { purgingWith } from '../../incidents/purging.ts';
import { byHand, ownAction, type OwnContext } from './own-action.ts';

const Planned = z.object({
  /** Each plan has a purge of its own. A stored plan with no id is its step's first. */
  id: z.string().optional(),
  selector: Selector,
  stores: z.array(z.object({ name: z.string(), found: z.int().nullable() })),
  skipped: z.array(z.string()),
  outOfReach: z.array(z.string()),
});
type Planned = z.infer<typeof Planned>;

export const purgeData = ownAction<PurgeArgs, Planned | null>({
  name: 'purge-data',
  args: PurgeArgs,
  target: Planned.nullable(),
  phase: 'roll-back',
  purges: true,
  follows: ['halt-tools', 'preserve-evidence'],
  requires: 'preserve-evidence',
  repeatable: true,

  check({ stores = [] }, { connectors }) {
    const known = [OWN_STORE, OWN_BACKUPS, ...connectors('data'), ...connectors('expiring')];
    const unknown = stores.filter((name) => !known.includes(name) && !name.includes('$('));
    return unknown.map((name) => ['stores', notOneOf('store', name, known)]);
  },

  async plan(context) {
    const { args, incident } = context;
    if (connectedStores(context).length === 0 && !args.stores) return byHand(args.agent, 'stores', null);
    const asked = askedIn(args);
    if (valuesOf(asked).length === 0) {
      throw new InputError(
        'The subject is empty, so nothing was purged. Correct the incident’s inputs, or fill it in as you retry the step.',
      );
    }
    const plan = await planPurge(purgingWith(context), inWindow(asked, incident), args.stores);
    const id = `purge-${randomBytes(5).toString('hex')}`;
    return {
      summary: summaryOf(plan, incident.windowEnd),
      target: Planned.parse({ id, ...plan }),
      needsApproval: plan.unmatched.length > 0,
    };
  },

  async isOutdated(context, plan) {
    if (!plan) return false;
    const { store, args, incident } = context;
    const asked = askedIn(args);
    const planned = [...plan.stores.map(({ name }) => name), ...plan.skipped].filter(isConnected);
    return (
      Math.max(0, incident.windowStart) < plan.selector.since ||
      !(namesAllOf(asked, plan.selector) && namesAllOf(plan.selector, asked)) ||
      planned.toSorted().join() !== connectedStores(context).toSorted().join() ||
      Boolean((await findPurge(store, purgeIdOf(context, plan)))?.superseded_at)
    );
  },

  async apply(context, plan) {
    if (!plan) return;
    const { store, incident, stepId } = context;
    const id = purgeIdOf(context, plan);
    await write(store, async (tx) => {
      if (await findPurge(tx, id)) return takeUp(tx, context, id, plan);
      const { approved_by } = await readStep(tx, { incident_id: incident.id, id: stepId });
      const actor = approved_by ?? incident.startedBy;
      return recordPurge(tx, context, { id, actor, incident: { id: incident.id, step: stepId } }, plan);
    });
    await runPass(purgingWith(context), id, { reason: 'retry' });
  },

  // It is never `pending`: the purge's own workflow carries on, so what is left holds up `close` and not `resume`.
  async verify(context, plan) {
    if (!plan) return NOTHING_TO_READ;
    const { store } = context;
    const id = purgeIdOf(context, plan);
    if (!(await findPurge(store, id))?.passed_at)
      return { status: 'refuted', detail: 'The first pass has not ended.' };
    await write(store, (tx) => takeUp(tx, context, id, plan));
    await runPass(purgingWith(context), id, { reason: 'proof' });

    const { stores, window, isSuperseded } = await readReceipt(store, id);
    if (isSuperseded) return { status: 'refuted', detail: `${id} was for other inputs.` };
    const range = window
      ? [{ status: 'holds' as const, detail: `Searched ${describeRange(window.since, window.until)}.` }]
      : [];
    return allOf([...stores.map(observationOf), ...range, ...doubtAboutSubject(stores)]);
  },
});

function purgeIdOf({ incident, stepId }: OwnContext<unknown>, { id }: Planned): string {
  return id ?? `purge-${digest([incident.id, stepId]).slice(0, 10)}`;
}

function isConnected(name: string): boolean {
  return name !== OWN_STORE && name !== OWN_BACKUPS;
}

function connectedStores(context: OwnContext<PurgeArgs>): string[] {
  const { agent, stores } = context.args;
  return [...new Set(stores ?? agentSettings(context, agent).stores)].filter(isConnected);
}

function observationOf({ name, state, found, left, outside, later, uncovered }: StoreReceipt): Observation {
  const spared =
    outside && outside > later ? `, ${count(outside - later, 'match', 'matches')} outside the window` : '';
  if (isEmptied(state)) {
    const fate = state === 'gone' ? `${found === null ? '' : `${found} `}gone` : 'nothing matched';
    return { status: 'holds', detail: `${name}: ${fate}${spared}.` };
  }
  const fact = `${name}: ${state}${left ? `, ${left} left` : ''}${spared}.`;
  return { status: 'partial', detail: '', uncovered: [fact, ...uncovered.map((gap) => `${name}: ${gap}`)] };
}

/** A mistyped subject matches nothing either, so it takes a person to say that there was nothing to find. */
function doubtAboutSubject(stores: readonly StoreReceipt[]): Observation[] {
  const isInDoubt =
    stores.every(({ state }) => state === 'nothing-matched') &&
    stores.some(({ needsAcceptance }) => needsAcceptance);
  const gap = 'No store held a match, so the subject may be mistyped. Correct it, or accept each store.';
  return isInDoubt ? [{ status: 'partial', detail: '', uncovered: [gap] }] : [];
}
