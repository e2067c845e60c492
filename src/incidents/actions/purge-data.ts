import { z } from 'zod';
import { notOneOf, parseOrThrow } from '../../config/problems.ts';
import { InputError } from '../../errors.ts';
import { digest } from '../../policy/digest.ts';
import { NOTHING_TO_READ } from '../../proof.ts';
import { write } from '../../store/database.ts';
import { findPurge } from '../../store/purges.ts';
import { readStep } from '../../store/steps.ts';
import { recordPurge, runPass } from '../../traces/purge/pass.ts';
import { planPurge, type PurgePlan, storeNames } from '../../traces/purge/plan.ts';
import { isEmptied, readReceipt, type StoreReceipt } from '../../traces/purge/receipt.ts';
import { Selecting } from '../../traces/purge/selector.ts';
import { count } from '../../wording.ts';
import { agentSettings } from '../containment.ts';
import { purgingWith } from '../purging.ts';
import { type Action, AgentArgs, byHand, type StepContext } from './action.ts';

const Args = AgentArgs.extend({
  subject: z.string().default(''),
  recipient: z.string().default(''),
  /** By default Firebreak's own store and backups, and every store of the agent. */
  stores: z.array(z.string()).min(1).optional(),
});

const Target: z.ZodType<PurgePlan | null> = z
  .object({
    selector: z.object({
      subject: z.string().optional(),
      recipient: z.string().optional(),
      agent: z.string().optional(),
      since: z.int(),
      until: z.int(),
    }),
    stores: z.array(z.object({ name: z.string(), found: z.int().nullable(), detail: z.string() })),
    skipped: z.array(z.string()),
    holds: z.array(z.object({ id: z.string(), owner: z.string() })),
    outOfReach: z.array(z.string()),
  })
  .nullable();

export const purgeData: Action<z.infer<typeof Args>, PurgePlan | null> = {
  Args,
  Target,
  phase: 'roll-back',
  follows: ['halt-tools', 'preserve-evidence'],
  requires: 'preserve-evidence',
  isRepeatable: () => true,

  check({ stores = [] }, project) {
    const known = storeNames(project);
    const unknown = stores.filter((name) => !known.includes(name) && !name.includes('$('));
    return unknown.map((name) => ['stores', notOneOf('store', name, known)]);
  },

  async plan(context) {
    const { agent, stores, ...values } = context.args;
    if (!stores && agentSettings(context, agent).stores.length === 0) return byHand(agent, 'stores', null);
    const [subject, recipient] = [values.subject, values.recipient].map((value) => value.trim() || undefined);
    if (!subject && !recipient) {
      throw new InputError(
        'The subject is empty, so nothing was purged. Retry the step with `--input NAME=VALUE`.',
      );
    }
    const since = Math.max(0, context.incident.windowStart);
    const selecting = parseOrThrow(Selecting, { subject, recipient, agent, since }, 'with');
    const plan = await planPurge(context, selecting, stores);
    return { summary: summaryOf(plan), target: plan };
  },

  async apply(context, plan) {
    if (!plan) return;
    const { store, incident, stepId } = context;
    const purging = purgingWith(context);
    const id = purgeIdOf(context);
    await write(store, async (tx) => {
      const { approved_by } = await readStep(tx, { incident_id: incident.id, id: stepId });
      const actor = approved_by ?? incident.startedBy;
      await recordPurge(tx, purging, { id, actor, incident: { id: incident.id, step: stepId } }, plan);
    });
    await runPass(purging, id, { isAsked: true });
  },

  // After the first pass the purge's own workflow carries on, so what is left holds up `close` and not `resume`.
  async verify(context, plan) {
    if (!plan) return NOTHING_TO_READ;
    const id = purgeIdOf(context);
    const receipt = (await findPurge(context.store, id)) && (await readReceipt(context.store, id));
    if (!receipt?.hasPassed) return { status: 'refuted', detail: 'The first pass has not ended.' };
    const isWhole = plan.skipped.length === 0 && receipt.stores.every(({ state }) => isEmptied(state));
    const lines = [...receipt.stores.map(proofOf), ...plan.skipped.map((name) => `${name}: not searched.`)];
    return { status: isWhole ? 'holds' : 'partial', detail: lines.join(' ') };
  },
};

function purgeIdOf({ incident, stepId }: StepContext<unknown>): string {
  return `purge-${digest([incident.id, stepId]).slice(0, 10)}`;
}

function summaryOf({ stores, skipped, holds }: PurgePlan): string {
  const counted = stores.flatMap(({ name, found }) =>
    found === null ? [] : `${count(found, 'record')} in ${name}`,
  );
  return [
    `Delete what the window holds of the subject: ${counted.join(', ') || 'nothing could be counted'}.`,
    ...stores.filter(({ detail }) => detail).map(({ name, detail }) => `${name}: ${detail}`),
    ...skipped.map((name) => `${name} cannot be searched for it.`),
    ...holds.map(({ id, owner }) => `${id} (${owner}) keeps some of it.`),
  ].join(' ');
}

function proofOf({ name, state, found, left }: StoreReceipt): string {
  if (state === 'nothing-matched') return `${name}: nothing matched.`;
  if (state === 'gone') return `${name}: ${found === null ? '' : `${found} `}gone.`;
  return `${name}: ${state}${left ? `, ${left} left` : ''}.`;
}
