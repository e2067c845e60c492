import { proxyActivities } from '@temporalio/workflow';

const { nothing } = proxyActivities<{ nothing: () => Promise<void> }>({ startToCloseTimeout: '10s' });

/** The least that a workflow can do: the baseline of a halt. */
export async function bare(): Promise<void> {
  await nothing();
}
