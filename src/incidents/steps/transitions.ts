import type { Project } from '../../config/project.ts';
import type { Proof } from '../../proof.ts';
import type { Writing } from '../../store/database.ts';
import { updateStep, voidAttempts } from '../../store/steps.ts';
import type { StepRow, StepState } from '../../store/tables.ts';
import { addToTimeline } from '../../store/timeline.ts';
import { asking, NOT_ASKING } from './escalation.ts';
import { needsPerson, satisfies } from '../incident.ts';
import { queueNotice } from '../notices.ts';

/** Where a step goes next. */
export interface Transition {
  state: StepState;
  waitingFor?: NonNullable<StepRow['waiting_for']>;
  /** What verify saw, or why the step stopped. */
  proof?: string;
  /** The reading that it follows from, if one does. */
  reading?: Pick<Proof, 'at' | 'uncovered'> | undefined;
  /** Whether its workflow looks at it again unasked. Default: never. */
  recheck?: StepRow['recheck'];
  /** Whether an `unverified` step fell short of a proof that it should have had. */
  isShort?: boolean;
}

/** The one place where a step changes state, so the timeline, the clocks and the notices always agree with it. */
export async function moveStep(tx: Writing, project: Project, step: StepRow, to: Transition): Promise<void> {
  const now = Date.now();
  const { state, waitingFor = null, proof = null, reading, recheck = null } = to;
  const hasMoved = state !== step.state || waitingFor !== step.waiting_for;
  const change = {
    state,
    waiting_for: waitingFor,
    proof,
    proof_at: reading?.at ?? null,
    uncovered: reading?.uncovered.length ? JSON.stringify(reading.uncovered) : null,
    recheck,
  };
  if (!hasMoved) return updateStep(tx, step, change);

  await updateStep(tx, step, {
    ...change,
    ...(needsPerson(state) ? asking(project, step.owner) : NOT_ASKING),
    started_at: step.started_at ?? now,
    ended_at: satisfies(state) ? now : null,
  });
  const headline = headlineOf(to);
  if (headline) await queueNotice(tx, project, step, step.owner, headline);
  // A skip is on the timeline under the name of whoever decided it.
  if (state === 'skipped') return;
  const detail =
    state === 'waiting' ? `For ${waitingFor === 'work' ? 'the work' : 'approval'} of ${step.owner}.` : proof;
  await addToTimeline(tx, step.incident_id, { step: step.id, kind: state, detail });
}

function headlineOf({ state, waitingFor, isShort }: Transition): string | undefined {
  if (state === 'waiting') return waitingFor === 'approval' ? 'waits for your approval' : 'waits for you';
  if (state === 'unknown') return 'may or may not have taken effect';
  if (state === 'failed') return 'has failed';
  return isShort ? 'was applied, and its proof falls short' : undefined;
}

/** Hands a step back to the workflow. A stage that began before this changes nothing. */
export async function sendBack(tx: Writing, project: Project, step: StepRow): Promise<void> {
  await moveStep(tx, project, step, { state: 'running', recheck: 'now' });
  await updateStep(tx, step, { turn: step.turn + 1 });
}

/** Has a step planned, approved and applied from the start. */
export async function planAnew(tx: Writing, project: Project, step: StepRow): Promise<void> {
  await voidAttempts(tx, step);
  await updateStep(tx, step, { plan_id: null, approved_by: null });
  await addToTimeline(tx, step.incident_id, {
    step: step.id,
    kind: 'outdated',
    detail: 'Its plan no longer covers the incident, so it is planned anew.',
  });
  await moveStep(tx, project, step, { state: 'running', recheck: 'now' });
}
