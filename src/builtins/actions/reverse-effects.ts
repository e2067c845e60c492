import { z } from 'zod';
import { planReversal, PlannedReversal, type ReversalPlan } from '../../incidents/reversing/plan.ts';
import { startRun, viewReversal } from '../../incidents/reversing/runs.ts';
import { describePlan, leftOpen, proofOf } from '../../incidents/reversing/words.ts';
import { allOf } from '../../proof.ts';
import { write } from '../../store/database.ts';
import { readReversals, UNDER_WAY } from '../../store/reversals.ts';
import { readAttempts, readStep } from '../../store/steps.ts';
import { AgentArgs, ownAction, type OwnContext } from './own-action.ts';

const NO_REVERSE =
  'No tool in firebreak.yaml has `reverse`, so the review is left to say what became of each repeat.';

/** Reverses the certain repeats, as `incident reverse --repeats` does. */
export const reverseEffects = ownAction<AgentArgs, PlannedReversal[]>({
  name: 'reverse-effects',
  args: AgentArgs,
  target: z.array(PlannedReversal),
  phase: 'follow-up',
  reversesEffects: true,
  timeout: '6h',
  follows: ['halt-tools', 'reconcile-effects'],
  repeatable: true,

  async plan(context) {
    if (!canReverse(context)) return { summary: NO_REVERSE, target: [] };
    const plan = await planOf(context);
    return {
      summary: describePlan(plan).join(' '),
      target: plan.reversals,
      needsApproval: plan.tools.length > 0,
    };
  },

  async isOutdated(context, approved) {
    if (!canReverse(context)) return false;
    const [was, now] = [sendsOf(approved), sendsOf((await planOf(context)).reversals)];
    if ([...now].some((target) => !was.has(target))) return true;
    // Nobody is asked to approve what has been dealt with meanwhile.
    const attempts = await readAttempts(context.store, {
      incident_id: context.incident.id,
      id: context.stepId,
    });
    return now.size < was.size && attempts.every(({ outcome }) => outcome === 'void');
  },

  // Only what was approved, and of that only what the same rules would still reverse.
  async apply(context, approved) {
    if (approved.length === 0) return;
    const { store, bus, incident, stepId } = context;
    const targets = sendsOf(approved);
    const due = (await planOf(context)).reversals.filter(
      ({ target, does }) => does === 'read-back' || targets.has(target),
    );
    const run = await write(store, async (tx) => {
      const { approved_by } = await readStep(tx, { incident_id: incident.id, id: stepId });
      return startRun(tx, incident.id, approved_by ?? incident.startedBy, due);
    });
    bus.emit('queued', run);
  },

  async verify(context, approved) {
    if (!canReverse(context)) return { status: 'none', detail: NO_REVERSE };
    const rows = [
      ...(
        await readReversals(
          context.store,
          approved.map(({ target }) => target),
        )
      ).values(),
    ];
    if (rows.some(({ state }) => UNDER_WAY.includes(state)))
      return { status: 'pending', detail: proofOf(rows.map(viewReversal)).detail };

    const plan = await planOf(context);
    const now = await readReversals(
      context.store,
      plan.reversals.map(({ target }) => target),
    );
    const due = new Map(
      [...rows.filter(({ state }) => state === 'proven'), ...now.values()].map((row) => [row.target, row]),
    );
    const isAnyUntried = plan.reversals.some(({ target }) => !now.has(target));
    return allOf([
      proofOf([...due.values()].map(viewReversal)),
      ...(isAnyUntried
        ? [{ status: 'refuted', detail: 'A repeat stands, and its reversal has not been tried.' } as const]
        : []),
      {
        status: 'holds',
        detail: due.size > 0 || isAnyUntried ? '' : 'No repeat is left that Firebreak would reverse.',
        uncovered: [...leftOpen(plan), ...plan.review.missing],
      },
    ]);
  },
});

function sendsOf(reversals: readonly PlannedReversal[]): Set<string> {
  return new Set(reversals.flatMap(({ target, does }) => (does === 'send' ? [target] : [])));
}

function canReverse({ project }: OwnContext<AgentArgs>): boolean {
  return Object.values(project.config.tools).some(({ reverse }) => reverse);
}

function planOf(context: OwnContext<AgentArgs>): Promise<ReversalPlan> {
  return planReversal(context, context.incident, [context.args.agent], {
    ids: [],
    repeats: true,
    again: false,
  });
}
