import { write } from '../store/database.ts';
import { raiseRevision } from '../store/incidents.ts';
import { readSteps } from '../store/steps.ts';
import { isReadAgain } from './ageing.ts';
import { escalateIfDue } from './escalation.ts';
import { awaitedBy, readIncident, readIncidentRow, runbookOf, stepOf } from './incident.ts';
import type { Services } from './services.ts';
import { type Checkpoint, StepPass } from './step-pass.ts';

/** Places an incident's first halts without waiting for its workflow, which then finds them done. */
export async function advanceHalts(
  { store, plugins }: Services,
  incidentId: string,
  advance: (stepId: string) => Promise<void>,
): Promise<void> {
  const { steps } = runbookOf(await readIncidentRow(store, incidentId));
  const halts = steps.filter(({ action, needs }) => plugins.action(action).contains && needs.length === 0);
  await Promise.all(halts.map(({ id }) => advance(id)));
}

/** Takes a step as far as it can go without a person or a long wait. Safe to call at any time, from anywhere. */
export async function advanceStep(
  services: Services,
  incidentId: string,
  stepId: string,
  checkpoint?: Checkpoint,
): Promise<void> {
  const [incident, rows] = await Promise.all([
    readIncident(services.store, incidentId),
    readSteps(services.store, incidentId),
  ]);
  const row = rows.find(({ id }) => id === stepId);
  const isReady = awaitedBy(incident.runbook, stepId, rows).length === 0;
  if (!row || incident.state !== 'open' || (row.state === 'pending' && !isReady)) return;
  if (row.escalate_at !== null) await escalateIfDue(services, row);
  if (row.check_at === null || row.check_at > Date.now()) return;
  await new StepPass(services, incident, row, checkpoint).run();
}

/** Reads each ended step's proof now, in this process, and moves the step if the world has changed. Applies nothing. */
export async function readProofsAgain(services: Services, incidentId: string): Promise<void> {
  const incident = await readIncident(services.store, incidentId);
  if (incident.state !== 'open') return;
  const ended = (await readSteps(services.store, incident.id)).filter(
    ({ id, state }) =>
      (state === 'verified' || state === 'unverified') && isReadAgain(services.plugins, stepOf(incident, id)),
  );
  await Promise.all(ended.map((row) => new StepPass(services, incident, row).readAgain()));
  await write(services.store, (tx) => raiseRevision(tx, incident.id));
  services.bus.emit('decided', incident.id);
}
