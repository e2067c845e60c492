import { defineSignal } from '@temporalio/workflow';

/** Read the store again. It carries nothing: the decision that it stands for is already committed. */
export const changed = defineSignal('changed');

/** From a step to its incident: the mark at which it has begun to wait, or null when it is at work again. */
export const waiting = defineSignal<[step: string, mark: string | null]>('waiting');
