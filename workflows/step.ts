import {
  CancellationScope,
  condition,
  continueAsNew,
  getExternalWorkflowHandle,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { apply, escalate, plan, recheck, verify, watchHalt } from './activities.ts';
import type { Position, StepKey } from './contract.ts';
import { showState } from './labels.ts';
import { changed, waiting } from './signals.ts';

/**
 * One step of a runbook. Each stage says which comes next, so a step goes on from wherever the store has it, and goes
 * round again when its owner retries it or its effect comes undone.
 */
export async function step(key: StepKey): Promise<void> {
  let at = await plan(key);
  while (at.next !== 'end') {
    if (at.next === 'approval') at = await waitForOwner(key, at);
    if (at.next === 'plan') at = await plan(key);
    if (at.next === 'apply') at = await apply(key);
    if (at.next === 'verify') at = await verify(key);

    // A halt must last, a proof may come late, and a step that has failed needs a person.
    if (at.next === 'watch-halt') at = await waitForOwner(key, at, watchHalt);
    if (at.next === 'recheck') at = await waitForOwner(key, at, recheckLater);
    if (at.next === 'owner') at = await waitForOwner(key, at);

    if (workflowInfo().continueAsNewSuggested) return continueAsNew<typeof step>(key);
  }
  showState(at.state);
}

/** Waits for a decision, or until `watch` sees the world change. Meanwhile a step that nobody answers escalates. */
async function waitForOwner(key: StepKey, at: Position, watch?: typeof watchHalt): Promise<Position> {
  let isDecided = false;
  setHandler(changed, () => void (isDecided = true));
  showState(at.state);
  await tellIncident(key, at.mark);

  const waits = new CancellationScope();
  const seen = await waits
    .run(() =>
      Promise.race([
        condition(() => isDecided || workflowInfo().continueAsNewSuggested),
        escalateUnanswered(key, at),
        ...(watch ? [watch(key, at.mark)] : []),
      ]),
    )
    .finally(() => waits.cancel());

  if (!isDecided) await tellIncident(key, null);
  showState('running');
  return seen ?? { ...at, next: 'plan' };
}

async function escalateUnanswered(key: StepKey, { escalateInMs, mark }: Position): Promise<void> {
  for (let inMs = escalateInMs; inMs !== null;) {
    await sleep(inMs, { summary: 'Escalate if nobody has answered' });
    inMs = await escalate(key);
    await tellIncident(key, mark);
  }
  await condition(() => false);
}

async function recheckLater(key: StepKey, mark: string): Promise<Position> {
  await sleep('2s', { summary: 'Read the proof again' });
  return recheck(key, mark);
}

/** The incident sends the notices that the step has queued, and starts the steps that needed this one. */
async function tellIncident(key: StepKey, mark: string | null): Promise<void> {
  const { parent } = workflowInfo();
  if (parent) await getExternalWorkflowHandle(parent.workflowId).signal(waiting, key.step, mark);
}
