import { z } from 'zod';
import { parseOrThrow } from '../config/problems.ts';
import { safeMessage } from '../errors.ts';
import { digest } from '../digest.ts';
import type { Store } from '../store/database.ts';
import { readErasable } from '../store/erasables.ts';
import type { StepRow } from '../store/tables.ts';
import type { Plan, StepContext } from './actions/action.ts';
import { ACTIONS } from './actions/index.ts';
import { filledArgs, type Incident, type Inputs } from './incident.ts';
import type { Runbook, Step } from './runbook.ts';
import type { Services } from './services.ts';

const DEFAULT_TIMEOUT_MS = 30_000;

const StoredPlan = z.object({
  summary: z.string(),
  target: z.unknown(),
  byHand: z.boolean().optional(),
  needsApproval: z.boolean().optional(),
});

export function contextOf(services: Services, incident: Incident, step: Step): StepContext<unknown> {
  const action = ACTIONS[step.action];
  return {
    ...services,
    incident,
    stepId: step.id,
    args: parseOrThrow(action.Args, filledArgs(incident, step.with), 'with'),
    timeoutMs: step.timeout?.ms ?? action.defaultTimeoutMs ?? DEFAULT_TIMEOUT_MS,
  };
}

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
      try {
        const plan = await ACTIONS[action].plan(contextOf(services, incident, step));
        return { id, owner, action, approval: approvalOf(step, plan), needs, plan: plan.summary };
      } catch (error) {
        return { id, owner, action, approval, needs, error: safeMessage(error) };
      }
    }),
  );
}
