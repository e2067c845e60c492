import { readSteps } from '../../store/steps.ts';
import { readIncident, stepOf } from '../incident.ts';
import type { Services } from '../services.ts';
import { applyStep } from './apply.ts';
import { planStep } from './plan.ts';
import { StepRecord } from './step-record.ts';
import { verifyStep } from './verify.ts';

/**
 * Places the halts that need no other step, in this process: containment waits for no worker, and not for Temporal.
 * It makes the same claims as their workflows, which then find them done, and does only what goes well the first time.
 * @param signal Ends the wait for their proofs.
 */
export async function placeFirstHalts(services: Services, id: string, signal: AbortSignal): Promise<void> {
  const rows = await readSteps(services.store, id);
  const incident = await readIncident(services.store, id);
  const halts = rows.filter((row) => {
    const { action, needs } = stepOf(incident, row.id);
    return row.recheck === 'now' && needs.length === 0 && services.plugins.action(action).contains;
  });
  await Promise.all(halts.map((row) => place(new StepRecord(services, incident, row), signal)));
}

async function place(record: StepRecord, signal: AbortSignal): Promise<void> {
  if ((await planStep(record, false)).next !== 'apply') return;
  const applied = await applyStep(record, { signal: new AbortController().signal });
  if (applied !== 'try-again' && applied.next === 'verify') await verifyStep(record, { signal });
}
