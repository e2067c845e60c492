import { z } from 'zod';
import { LazyTraceEvent } from '../../policy/event.ts';

/** What to replay, and how. */
export const ReplayPlan = z.object({
  v: z.literal(1).optional(),
  /** The events of one trace. */
  recording: z.array(LazyTraceEvent),
  /** The folder where writes land. Without one, they are refused. */
  sandbox: z.string().optional(),
  /** Also call today's read tools, and compare their answers with the recorded ones. */
  liveReads: z.boolean().optional(),
  /** Call the model for real, on this input and the agent's own prompt. Tools are still recorded ones. */
  liveModel: z.object({ input: z.unknown() }).optional(),
});
export type ReplayPlan = z.infer<typeof ReplayPlan>;
