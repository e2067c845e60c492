import { z } from 'zod';
import type { Fault } from './fault.ts';
import { containerRestart, podReplace } from './kills.ts';
import { lostReply } from './lost-reply.ts';
import { timeout } from './timeout.ts';

/** Mildest first: the search reports the first of several equally small schedules. */
export const FaultName = z.enum(['timeout', 'lost-reply', 'container-restart', 'pod-replace']);
export type FaultName = z.infer<typeof FaultName>;

export const FAULTS: Record<FaultName, Fault> = {
  timeout,
  'lost-reply': lostReply,
  'container-restart': containerRestart,
  'pod-replace': podReplace,
};
