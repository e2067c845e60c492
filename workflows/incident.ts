import { condition, continueAsNew, setCurrentDetails, setHandler, workflowInfo } from '@temporalio/workflow';
import { readOutline, sendNotice } from './activities.ts';
import { Children } from './children.ts';
import type { Outline } from './contract.ts';
import { showState } from './labels.ts';
import { changed, waiting } from './signals.ts';

/** One run of a runbook. It starts a child for each step whose needs are met, until a person ends it. */
export async function incident(id: string): Promise<void> {
  let hasChanged = true;
  const noteChange = (): void => void (hasChanged = true);
  const children = new Children(id, noteChange);
  const notices = new Set<string>();
  setHandler(changed, noteChange);
  setHandler(waiting, (step, mark) => children.noteWaiting(step, mark));

  for (;;) {
    await condition(() => hasChanged);
    hasChanged = false;
    const outline = await readOutline(id);
    show(outline);
    if (outline.state === 'cancelled') return children.cancel();

    for (const step of outline.steps) {
      if (children.has(step.id)) children.tellIfMoved(step.id, step.mark);
      // A step that has ended starts again if a person retries it, or if its proof is to be read anew.
      else if (step.next !== 'end' && step.awaits.length === 0) children.start(step);
    }
    if (outline.state === 'closed' && children.areOver) return;

    for (const notice of outline.notices) {
      if (!notices.has(notice)) sendNotice(notice).catch(() => {});
      notices.add(notice);
    }

    if (workflowInfo().continueAsNewSuggested && children.areAllWaiting) {
      await children.cancel();
      return continueAsNew<typeof incident>(id);
    }
  }
}

function show({ state, steps }: Outline): void {
  showState(state);
  setCurrentDetails(steps.map((step) => `- \`${step.id}\`: ${step.state}`).join('\n'));
}
