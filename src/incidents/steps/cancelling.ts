import { hostname } from 'node:os';
import type { Project } from '../../config/project.ts';
import { killGroupStartedAt } from '../../pods/groups.ts';
import type { Writing } from '../../store/database.ts';
import { readAttempts, readSteps, updateStep } from '../../store/steps.ts';
import { moveStep, type Transition } from './transitions.ts';

/** Ends the steps that are under way. A command on this host is killed here, since its worker may be dead. */
export async function stopRunningSteps(tx: Writing, project: Project, incidentId: string): Promise<void> {
  for (const row of await readSteps(tx, incidentId)) {
    const attempt = (await readAttempts(tx, row)).findLast(({ outcome }) => outcome !== 'void');
    if (attempt?.outcome === null && attempt.pid !== null && attempt.host === hostname())
      await killGroupStartedAt(attempt.pid, attempt.claimed_at);
    if (row.state !== 'running') continue;
    await moveStep(tx, project, row, endOf(attempt?.outcome));
    await updateStep(tx, row, { turn: row.turn + 1 });
  }
}

function endOf(outcome: string | null | undefined): Transition {
  if (outcome === undefined)
    return { state: 'skipped', proof: 'The incident was cancelled before it was applied.' };
  if (outcome === 'failed')
    return { state: 'failed', proof: 'It had failed when the incident was cancelled.' };
  return outcome === 'applied'
    ? { state: 'unverified', proof: 'The incident was cancelled before its proof was read.' }
    : {
        state: 'unknown',
        proof: 'The incident was cancelled while it ran. It may have taken effect in part.',
      };
}
