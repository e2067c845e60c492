import type { Project } from '../../config/project.ts';
import { declared } from '../../names.ts';
import { write } from '../../store/database.ts';
import { readStep, type StepKey, updateStep } from '../../store/steps.ts';
import type { StepRow } from '../../store/tables.ts';
import { addToTimeline } from '../../store/timeline.ts';
import { queueNotice } from '../notices.ts';
import type { Services } from '../services.ts';

/** For a team that names who is next, and no time. */
const DEFAULT_ACK_WITHIN_MS = 900_000;

type Asking = Pick<StepRow, 'asked_at' | 'acked_by' | 'escalate_at' | 'escalated_to'>;

export const NOT_ASKING: Asking = { asked_at: null, acked_by: null, escalate_at: null, escalated_to: null };

/** A step's columns as a team's clock starts. */
export function asking(project: Project, team: string): Asking {
  return { ...NOT_ASKING, asked_at: Date.now(), escalate_at: deadlineOf(project, team) };
}

/**
 * Tells the next team of an unanswered step, or the same one again if it is the last. The step does not move.
 * Gives the time until it is to be called again, if it is.
 */
export async function escalateIfDue({ project, store }: Services, key: StepKey): Promise<number | null> {
  await write(store, async (tx) => {
    const step = await readStep(tx, key);
    if (step.escalate_at === null || step.escalate_at > Date.now()) return;
    const silent = step.escalated_to ?? step.owner;
    const next = declared(project.config.teams, silent)?.escalateTo ?? silent;
    await updateStep(tx, key, { escalated_to: next, escalate_at: deadlineOf(project, next) });
    await queueNotice(tx, project, key, next, `has had no answer from ${silent}`);
    const detail =
      next === silent
        ? `No answer from ${silent}, who is asked again.`
        : `No answer from ${silent}, so ${next} is asked.`;
    await addToTimeline(tx, key.incident_id, { step: key.id, kind: 'escalated', detail });
  });
  return escalatesInMs(await readStep(store, key));
}

export function escalatesInMs({ escalate_at }: StepRow): number | null {
  return escalate_at === null ? null : Math.max(1, escalate_at - Date.now());
}

function deadlineOf({ config }: Project, team: string): number | null {
  const { ackWithin, escalateTo } = declared(config.teams, team) ?? {};
  const withinMs = ackWithin ?? (escalateTo === undefined ? undefined : DEFAULT_ACK_WITHIN_MS);
  return withinMs === undefined ? null : Date.now() + withinMs;
}
