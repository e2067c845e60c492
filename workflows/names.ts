// The server reads these too, so this file imports nothing.

/**
 * A change that cannot replay the committed histories takes the next queue. A server ends the workflows of the earlier
 * ones, and starts each again from the store.
 */
export const TASK_QUEUE = 'firebreak-2';
export const EARLIER_TASK_QUEUES = ['firebreak'];

/** Search attributes, all of the type Keyword. */
export const ATTRIBUTES = {
  incident: 'FirebreakIncident',
  runbook: 'FirebreakRunbook',
  step: 'FirebreakStep',
  state: 'FirebreakState',
} as const;
