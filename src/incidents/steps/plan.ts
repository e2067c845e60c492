import { InputError, safeMessage } from '../../errors.ts';
import type { Plan } from '../../plugin/action.ts';
import { keepErasable } from '../../store/erasables.ts';
import { updateAttempt, updateStep } from '../../store/steps.ts';
import { approvalOf } from '../plans.ts';
import type { Position } from './position.ts';
import type { StepRecord } from './step-record.ts';

/**
 * Fixes the step's plan, unless it has one that still stands, and says what the step needs next.
 * @param isLastTry Until then, an error that may pass is thrown. On the last try it fails the step.
 */
export async function planStep(record: StepRecord, isLastTry: boolean): Promise<Position> {
  if (record.position.next !== 'plan') return record.position;
  const plan = await standingPlan(record, isLastTry);
  if (!plan) return record.positionNow();

  const last = (await record.attempts()).at(-1);
  if (last && last.outcome !== 'void') return { ...record.position, next: 'verify' };
  if (plan.byHand) {
    await record.move({ state: 'waiting', waitingFor: 'work' });
    return record.positionNow();
  }
  // Verify runs before any second apply, even one that a person asked for.
  if (last && (await record.readProof(plan)).status === 'holds') {
    await record.write((tx) => updateAttempt(tx, last, { outcome: 'applied' }));
    return { ...record.position, next: 'verify' };
  }
  if (isApproved(record, plan)) return { ...record.position, next: 'apply' };
  await record.move({ state: 'waiting', waitingFor: 'approval' });
  return record.positionNow();
}

export function isApproved({ step, row }: StepRecord, plan: Plan): boolean {
  return approvalOf(step, plan) === 'none' || row.approved_by !== null;
}

async function standingPlan(record: StepRecord, isLastTry: boolean): Promise<Plan | undefined> {
  const stored = await record.plan();
  if (stored && !(await record.dropIfOutdated(stored))) return stored;
  try {
    const plan = await (await record.action()).plan();
    return await record.write(async (tx, row) => {
      if (row.plan_id !== record.row.plan_id) return undefined;
      await updateStep(tx, row, { plan_id: await keepErasable(tx, plan), approved_by: null });
      return plan;
    });
  } catch (error) {
    if (!(error instanceof InputError || isLastTry)) throw error;
    await record.move({ state: 'failed', proof: safeMessage(error) });
    return undefined;
  }
}
