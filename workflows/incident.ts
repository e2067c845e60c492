import {
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities, Outline } from '../src/incidents/contract.ts';

// Retries have no limit, since they only ask the store again: whether to apply twice is never decided here.
const retry = { initialInterval: '200ms', maximumInterval: '10s' } as const;

const { loadOutline } = proxyLocalActivities<Activities>({ startToCloseTimeout: '20s', retry });
const { advanceStep, deliverNotices } = proxyActivities<Activities>({
  // Steps have their own time limits. It is the heartbeat that finds a dead worker.
  startToCloseTimeout: '25h',
  heartbeatTimeout: '1s',
  retry,
});

/** Carries nothing. The decision that it stands for is already in the store. */
const lookAgain = defineSignal('lookAgain');

interface Task {
  key: string;
  dueInMs: number | null;
  run(): Promise<void>;
}

/** One incident: runs each step when its needs are met and its time has come, until a person ends it. */
export async function incident(id: string): Promise<void> {
  const running = new Set<string>();
  let isStale = false;
  setHandler(lookAgain, () => void (isStale = true));

  async function start(task: Task): Promise<void> {
    running.add(task.key);
    await task.run();
    running.delete(task.key);
    isStale = true;
  }

  for (;;) {
    if (running.size === 0 && workflowInfo().continueAsNewSuggested) await continueAsNew<typeof incident>(id);
    isStale = false;
    const outline = await loadOutline(id);
    if (!outline.isOpen && running.size === 0) return;

    const waits: number[] = [];
    for (const task of outline.isOpen ? tasksOf(id, outline) : []) {
      if (task.dueInMs === null || running.has(task.key)) continue;
      if (task.dueInMs > 0) waits.push(task.dueInMs);
      else void start(task);
    }
    await (waits.length > 0 ? condition(() => isStale, Math.min(...waits)) : condition(() => isStale));
  }
}

function tasksOf(id: string, { steps, noticesDueInMs }: Outline): Task[] {
  const satisfied = new Set(steps.filter((step) => step.isSatisfied).map((step) => step.id));
  return [
    ...steps
      .filter((step) => step.needs.every((need) => satisfied.has(need)))
      .map((step) => ({
        key: `step ${step.id}`,
        dueInMs: step.dueInMs,
        run: () => advanceStep(id, step.id),
      })),
    { key: 'notices', dueInMs: noticesDueInMs, run: () => deliverNotices(id) },
  ];
}
