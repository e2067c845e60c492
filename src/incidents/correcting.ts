import { ConflictError, InputError } from '../errors.ts';
import type { Caller } from '../roles.ts';
import type { Writing } from '../store/database.ts';
import { keepErasable } from '../store/erasables.ts';
import { findIncident, replaceInputs, updateIncident } from '../store/incidents.ts';
import { readAttempts, readStep, updateStep, voidAttempts } from '../store/steps.ts';
import { addToTimeline } from '../store/timeline.ts';
import { commitDecision } from './commit.ts';
import { agentOf, type Incident, readIncidentRow, titleOf } from './incident.ts';
import { completeInputs, type GivenInputs } from './inputs.ts';
import { joinKeyOf } from './open.ts';
import type { Step } from './runbook.ts';
import type { Services } from './services.ts';
import { actionOf } from './step-action.ts';
import { referencesIn } from '../template.ts';
import { sendBack } from './steps/transitions.ts';

/** A responder's correction of an open incident's inputs. */
export function correctIncident(
  services: Services,
  caller: Caller,
  incidentId: string,
  { inputs, reason }: { inputs: GivenInputs; reason: string },
): Promise<void> {
  return commitDecision(services, caller, incidentId, 'correct', async (tx, incident) => {
    if (!(await correctInputs(tx, services, caller, incident, inputs, reason)))
      throw new InputError('Those are the inputs that the incident has.', {
        hint: 'Give --input NAME=VALUE for one that is to change.',
      });
  });
}

/** Replaces some inputs, and sends back each step that used them. Says whether any changed. */
export async function correctInputs(
  tx: Writing,
  services: Services,
  caller: Caller,
  incident: Incident,
  given: GivenInputs,
  reason?: string,
): Promise<boolean> {
  const { id, runbook } = incident;
  const inputs = completeInputs(runbook, { ...incident.inputs, ...given });
  const changed = Object.keys(inputs).filter((name) => inputs[name] !== incident.inputs[name]);
  if (changed.length === 0) return false;
  const corrected = { ...incident, inputs };
  const moved = runbook.steps.find(
    (step) => agentOf(incident, step) && agentOf(incident, step) !== agentOf(corrected, step),
  );
  if (moved)
    throw new ConflictError(
      `The step “${titleOf(moved)}” would act on another agent. Open an incident for that agent.`,
    );

  await replaceInputs(tx, await readIncidentRow(tx, id), await keepErasable(tx, inputs));
  // An alert about the old values must not join an incident that no longer deals with them.
  const joinKey = joinKeyOf(services, runbook, inputs);
  await updateIncident(tx, id, { join_key: (await findIncident(tx, 'join_key', joinKey)) ? null : joinKey });
  const detail = `It has another ${changed.join(' and ')}.`;
  await addToTimeline(tx, id, { actor: caller.name, kind: 'corrected', detail, note: reason });

  const usesChanged = (step: Step): boolean =>
    referencesIn(JSON.stringify(step.with)).some((reference) =>
      changed.some((name) => reference === `inputs.${name}`),
    );
  for (const step of runbook.steps.filter(usesChanged)) await redo(tx, services, corrected, step);
  return true;
}

/** A step that is safe to repeat runs again. Any other keeps its attempt, and has its proof read with the new values. */
async function redo(tx: Writing, services: Services, incident: Incident, step: Step): Promise<void> {
  const row = await readStep(tx, { incident_id: incident.id, id: step.id });
  if (row.state === 'skipped') return;
  // It may be being planned at this moment.
  if (row.state === 'pending') return updateStep(tx, row, { plan_id: null, turn: row.turn + 1 });
  if (row.state === 'running' && (await readAttempts(tx, row)).at(-1)?.outcome === null)
    throw new ConflictError(
      `The step “${titleOf(step)}” is running with the old value. Try again once it has ended.`,
    );
  if ((await actionOf(services, incident, step)).isRepeatable) await voidAttempts(tx, row);
  await updateStep(tx, row, { plan_id: null, approved_by: null });
  await sendBack(tx, services.project, row);
}
