import { z } from 'zod';
import { safeMessage } from '../errors.ts';
import { digest } from '../digest.ts';
import type { Plan } from '../plugin/action.ts';
import type { Store } from '../store/database.ts';
import { readErasable } from '../store/erasables.ts';
import type { StepRow } from '../store/tables.ts';
import { type Incident, type Inputs, titleOf } from './incident.ts';
import type { Runbook, Step } from './runbook.ts';
import type { Services } from './services.ts';
import { actionOf } from './step-action.ts';

const StoredPlan = z.object({
  summary: z.string(),
  target: z.unknown(),
  byHand: z.boolean().optional(),
  needsApproval: z.boolean().optional(),
});

export function readPlan(store: Store, step: StepRow): Promise<Plan | undefined> {
  return readErasable(store, step.plan_id, StoredPlan);
}

/** The runbook's word, unless the plan itself asks for the owner. */
export function approvalOf({ approval }: Step, plan: Plan | undefined): Step['approval'] {
  return approval === 'none' && plan?.needsApproval ? 'owner' : approval;
}

/** What an approval names. It changes with the plan, and each time that the step is sent back. */
export function planDigest(step: StepRow): string {
  return digest([step.plan_id, step.turn]).slice(0, 12);
}

export type PlannedStep = Pick<Step, 'id' | 'owner' | 'action' | 'approval' | 'needs'> & {
  title: string;
  plan?: string;
  error?: string;
};

export interface Preview {
  runbook: string;
  /** The open incident that a start would join, in which case none of these steps would run anew. */
  joins: string | null;
  steps: PlannedStep[];
}

/** What each step would change if it ran now, from live reads. Nothing is stored. */
export function previewPlans(
  services: Services,
  runbook: Runbook,
  inputs: Inputs,
  sinceMs = runbook.since.ms,
): Promise<PlannedStep[]> {
  const openedAt = Date.now();
  const window = { windowStart: Math.max(0, openedAt - sinceMs), windowEnd: null };
  const incident: Incident = {
    id: 'inc-plan',
    state: 'open',
    runbook,
    inputs,
    startedBy: '',
    openedAt,
    endedAt: null,
    ...window,
  };
  return Promise.all(
    runbook.steps.map(async (step) => {
      const { id, owner, action, approval, needs } = step;
      const title = titleOf(step);
      try {
        const plan = await (await actionOf(services, incident, step)).plan();
        return { id, title, owner, action, approval: approvalOf(step, plan), needs, plan: plan.summary };
      } catch (error) {
        return { id, title, owner, action, approval, needs, error: safeMessage(error) };
      }
    }),
  );
}
