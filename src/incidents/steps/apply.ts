import { InputError, safeMessage } from '../../errors.ts';
import type { Plan } from '../../plugin/action.ts';
import { write } from '../../store/database.ts';
import { keepErasable } from '../../store/erasables.ts';
import { claimAttempt, readAttempts, updateAttempt, updateStep } from '../../store/steps.ts';
import type { AttemptRow } from '../../store/tables.ts';
import { addToTimeline } from '../../store/timeline.ts';
import { readIncident, readIncidentRow } from '../incident.ts';
import { queueNotice } from '../notices.ts';
import { recheckAll } from './ageing.ts';
import { isApproved } from './plan.ts';
import type { Position } from './position.ts';
import { nextMove } from './rules.ts';
import { type Checkpoint, isLatest, type StepRecord } from './step-record.ts';
import { moveStep } from './transitions.ts';

export interface ApplyOptions {
  /** Fires if the incident is cancelled meanwhile. */
  signal: AbortSignal;
  checkpoint?: Checkpoint | undefined;
}

/**
 * Makes one attempt, if the store and the proof allow one. Any number of workers may call it at once, and again after
 * a crash: the attempt is claimed in the store first.
 * @returns `try-again` where nobody knows whether it took effect, and a second attempt could do no harm.
 */
export async function applyStep(record: StepRecord, options: ApplyOptions): Promise<Position | 'try-again'> {
  const plan = await record.plan();
  if (!plan || record.position.next === 'end') return record.position;
  const verifyNext = async (): Promise<Position> => ({ ...(await record.positionNow()), next: 'verify' });

  const last = (await record.attempts()).at(-1);
  if (last && last.outcome !== 'void') {
    const situation = last.outcome === 'failed' ? undefined : await record.look(plan, last, last.outcome);
    if (!situation || nextMove(situation) !== 'apply') return verifyNext();
    if (last.outcome === 'applied') await reportDrift(record, situation.reading.detail);
  } else if (record.position.next !== 'plan' || plan.byHand || !isApproved(record, plan)) {
    // A person has moved the step since it was planned.
    return record.position;
  }

  const attempt = await claim(record, last);
  if (!attempt) return record.positionNow();
  const outcome = await carryOut(record, plan, attempt, options);
  return outcome === 'unknown' && (await record.action()).isRepeatable ? 'try-again' : verifyNext();
}

function claim(record: StepRecord, previous: AttemptRow | undefined): Promise<AttemptRow | undefined> {
  const number = (previous?.number ?? 0) + 1;
  const { plan_id } = record.row;
  return record.write(async (tx, row) => {
    if (row.plan_id !== plan_id || !(await isLatest(tx, row, previous))) return undefined;
    if ((await readIncidentRow(tx, row.incident_id)).state !== 'open') return undefined;
    const attempt = await claimAttempt(tx, row, number);
    if (!attempt) return undefined;
    await moveStep(tx, record.services.project, row, { state: 'running', recheck: 'now' });
    if (row.state === 'running' && number > 1)
      await addToTimeline(tx, row.incident_id, {
        step: row.id,
        kind: 'running',
        detail: `Attempt ${number}.`,
      });
    return attempt;
  });
}

/** Applies a claimed attempt, and records how it ended. */
async function carryOut(
  record: StepRecord,
  plan: Plan,
  attempt: AttemptRow,
  { signal, checkpoint }: ApplyOptions,
): Promise<AttemptRow['outcome']> {
  const { store, plugins, project } = record.services;
  // A second worker takes an attempt with no pid for one that never began, so that must stay true.
  async function recordProcess(pid: number): Promise<void> {
    const isMine = await write(store, async (tx) => {
      await updateAttempt(tx, attempt, { pid });
      const { state } = await readIncidentRow(tx, attempt.incident_id);
      return state === 'open' && (await readAttempts(tx, record.row)).length === attempt.number;
    });
    if (!isMine) throw new InputError('Another worker took the step over, or the incident has ended.');
  }

  let outcome: AttemptRow['outcome'] = 'applied';
  let cause: string | null = null;
  let output: string | undefined;
  const keepOutput = record.step.showOutput ? (text: string): void => void (output = text) : undefined;
  try {
    await (await record.action()).apply(plan.target, { signal, recordProcess, keepOutput });
  } catch (error) {
    outcome = error instanceof InputError ? 'failed' : 'unknown';
    cause = safeMessage(error);
  }
  await checkpoint?.(record.step.id);
  await record.write(async (tx, row) => {
    const output_id = outcome !== 'applied' && output ? await keepErasable(tx, output) : null;
    await updateAttempt(tx, attempt, { outcome, output_id, ended_at: Date.now() });
    const incident = await readIncident(tx, row.incident_id);
    if (incident.windowEnd !== record.incident.windowEnd) await recheckAll(tx, plugins, incident, row.id);
    if ((await readAttempts(tx, row)).length !== attempt.number) return;
    // No proof is read after a failure, so nobody need see its error on a step that still runs.
    if (outcome === 'failed') await moveStep(tx, project, row, { state: 'failed', proof: cause ?? '' });
    else await updateStep(tx, row, { proof: cause, recheck: 'now' });
  });
  return outcome;
}

async function reportDrift(record: StepRecord, detail: string): Promise<void> {
  await record.write(async (tx, row) => {
    await addToTimeline(tx, row.incident_id, { step: row.id, kind: 'drifted', detail });
    await queueNotice(tx, record.services.project, row, row.owner, 'had come undone, and is being put back');
  });
}
