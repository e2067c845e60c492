// A proof is of the world as it was, and of the window and inputs as they were. These have proofs read again.
import type { Plugins } from '../../plugin/registry.ts';
import type { Writing } from '../../store/database.ts';
import { updateIncident } from '../../store/incidents.ts';
import { readSteps, updateStep } from '../../store/steps.ts';
import type { StepRow } from '../../store/tables.ts';
import { addToTimeline } from '../../store/timeline.ts';
import { type Incident, stepOf } from '../incident.ts';
import type { Step } from '../runbook.ts';
import type { Services } from '../services.ts';
import { sendBack } from './transitions.ts';

export function isReadAgain(plugins: Plugins, { action, lasts }: Step): boolean {
  return lasts ?? plugins.action(action).lasts ?? true;
}

/** Has the workflow read every proof again, and ask of every waiting plan whether it is outdated. */
export async function recheckAll(
  tx: Writing,
  plugins: Plugins,
  incident: Incident,
  exceptStep?: string,
): Promise<void> {
  for (const row of await readSteps(tx, incident.id)) {
    const isAtRest = ['verified', 'unverified', 'waiting'].includes(row.state);
    if (isAtRest && row.id !== exceptStep && isReadAgain(plugins, stepOf(incident, row.id)))
      await updateStep(tx, row, { recheck: 'now' });
  }
}

/** Moves the window's start back. It never narrows, so no write can be hidden from the review. */
export async function widen(
  tx: Writing,
  { project, plugins }: Services,
  incident: Incident,
  start: number,
  actor: string,
): Promise<void> {
  if (start >= incident.windowStart) return;
  await updateIncident(tx, incident.id, { window_start: start });
  const detail = `The window now starts at ${new Date(start).toISOString()}.`;
  await addToTimeline(tx, incident.id, { actor, kind: 'widened', detail });
  await recheckAll(tx, plugins, incident);
  for (const row of await readSteps(tx, incident.id)) {
    const action = plugins.action(stepOf(incident, row.id).action);
    if (!action.isOutdated && !action.waitsForProof) continue;
    // Its green was for the narrower window, so it goes in this very transaction.
    if (row.state === 'verified' || row.state === 'unverified') await sendBack(tx, project, row);
    else if (row.state === 'waiting') await recheckNow(tx, row);
  }
}

/** Has a step looked at now. A stage that began earlier must not write its older reading. */
export function recheckNow(tx: Writing, row: StepRow): Promise<void> {
  return updateStep(tx, row, { recheck: 'now', turn: row.turn + 1 });
}
