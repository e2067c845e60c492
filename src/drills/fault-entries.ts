import { z } from 'zod';
import { When } from '../chaos/faults/fault.ts';
import { FAULTS } from '../chaos/faults/index.ts';
import { notOneOf, type Problem, problem } from '../config/problems.ts';
import type { Effect } from '../policy/policy.ts';
import { Name } from '../names.ts';

const CallFault = z.enum([
  'unavailable',
  'rate-limit',
  'timeout',
  'lost-reply',
  'error-after-commit',
  'reset',
  'garbled-reply',
  'late-commit',
]);

/** One entry of a drill's `faults`. */
export const FaultEntry = z.strictObject({
  fault: z.enum([...CallFault.options, 'container-restart', 'pod-replace', 'delete-traces', 'worker-kill']),
  /** A service and a route. The next such call takes the fault. */
  at: z.string().optional(),
  /** For a kill at a write. */
  when: When.default('after-commit'),
  /** For `worker-kill`: the step that has just applied, and is not yet on record. */
  step: Name.optional(),
  during: z.enum(['outage', 'response']).default('response'),
});
export type FaultEntry = z.infer<typeof FaultEntry>;

/** Where faults can go. Routes read like `payments POST /refunds`. */
export interface FaultTargets {
  routes: Map<string, Effect>;
  /** The routes that pods alone call, and those that the worker alone does. */
  podRoutes: string[];
  workerRoutes: string[];
  steps: string[];
}

export function checkFault(
  { fault, at, step, during }: FaultEntry,
  index: number,
  places: FaultTargets,
): Problem[] {
  const wrong = (key: string, complaint: string): Problem[] => [problem(['faults', index, key], complaint)];
  const among = (routes: string[]): Problem[] =>
    at === undefined || routes.includes(at) ? [] : wrong('at', notOneOf(`route for ${fault}`, at, routes));

  if (step !== undefined && fault !== 'worker-kill') return wrong('step', 'applies only to worker-kill');
  if (fault === 'delete-traces')
    return at === undefined ? [] : wrong('at', 'does not apply to delete-traces');
  if (fault === 'container-restart' || fault === 'pod-replace') return among(places.podRoutes);
  if (fault === 'worker-kill') {
    if (during === 'outage')
      return wrong('during', 'must be response, since only then is the worker at work');
    if ((at === undefined) === (step === undefined)) return wrong('fault', 'needs either `at` or `step`');
    return step === undefined || places.steps.includes(step)
      ? among(places.workerRoutes)
      : wrong('step', notOneOf('step', step, places.steps));
  }
  if (at === undefined) return wrong('fault', 'needs `at`, such as "payments POST /refunds"');
  const fitting = [...places.routes].filter(([, effect]) => FAULTS[fault].variantsAt(effect).length > 0);
  return among(fitting.map(([route]) => route));
}

export function describeFault({ fault, at, step, during }: FaultEntry): string {
  const moment = during === 'outage' ? 'during the outage' : 'during the response';
  if (at !== undefined) return `at ${at}, ${moment}`;
  if (step !== undefined) return `in the step ${step}, between applying it and recording that`;
  const what = fault === 'delete-traces' ? "with the agent's own token" : 'of one pod';
  return `${what}, ${during === 'outage' ? moment : 'once the halt is in place'}`;
}
