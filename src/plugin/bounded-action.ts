import { z } from 'zod';
import { NoAnswerError, safeMessage } from '../errors.ts';
import type { Action, StepContext } from './action.ts';
import { callNow, callWithin } from './calls.ts';

const Words = z.string().max(10_000);

const Plan = z.object({
  summary: Words.min(1),
  target: z
    .unknown()
    .default(null)
    .transform((target): unknown => JSON.parse(JSON.stringify(target))),
  byHand: z.boolean().optional(),
  needsApproval: z.boolean().optional(),
});

const Observation = z.object({
  status: z.enum(['holds', 'pending', 'partial', 'refuted', 'none']),
  detail: Words.default(''),
  uncovered: z.array(Words).optional(),
});

const Trace = z.enum(['never-began', 'may-be-running', 'orphaned', 'over']);
const Complaints = z.array(z.tuple([z.string(), Words])).default([]);

/** A plug-in's action, with each call bounded by the step's timeout, its result checked, and its errors made safe. */
export function boundedAction(action: Action): Action {
  const place = (hook: string): string => `${hook} of the action ${action.name}`;
  const within = <Context extends StepContext, T>(
    hook: string,
    context: Context,
    result: z.ZodType<T>,
    work: (context: Context) => unknown,
  ): Promise<T> =>
    callWithin(place(hook), context.timeoutMs, result, (late) =>
      work({ ...context, signal: AbortSignal.any([context.signal, late]) }),
    );
  /** A hook that fails gives the cautious answer. */
  function ask<T>(
    hook: string,
    result: z.ZodType<T>,
    work: () => unknown,
    cautious: (cause: string) => T,
  ): T {
    try {
      return callNow(place(hook), result, work);
    } catch (error) {
      return cautious(safeMessage(error));
    }
  }
  const { repeatable } = action;
  /** The requests whose `apply` has not returned. One that ignores its signal outlives its timeout. */
  const applying = new Set<string>();

  return {
    ...action,
    plan: (context) => within('plan', context, Plan, (given) => action.plan(given)),
    async apply(context, target) {
      const { requestId } = context;
      if (applying.has(requestId) && repeatable !== true) {
        throw new NoAnswerError(
          'The last attempt is still running, so no other was begun. Wait for it, or restart the worker.',
        );
      }
      applying.add(requestId);
      await within('apply', context, z.unknown(), async (given) => {
        try {
          await action.apply(given, target);
        } finally {
          applying.delete(requestId);
        }
      });
    },
    verify: (context, target) =>
      within('verify', context, Observation, (given) => action.verify(given, target)),
    isOutdated:
      action.isOutdated &&
      ((context, target) =>
        within('isOutdated', context, z.boolean(), (given) => action.isOutdated?.(given, target))),
    mustLast:
      action.mustLast &&
      ((context) =>
        within('mustLast', context, z.boolean(), (given) => action.mustLast?.(given)).catch(() => true)),
    repeatable:
      typeof repeatable === 'function'
        ? (args) =>
            ask(
              'repeatable',
              z.boolean(),
              () => repeatable(args),
              () => false,
            )
        : repeatable,
    verifiesOnWorker:
      action.verifiesOnWorker &&
      ((args) =>
        ask(
          'verifiesOnWorker',
          z.boolean(),
          () => action.verifiesOnWorker?.(args),
          () => true,
        )),
    traceAttempt:
      action.traceAttempt &&
      ((attempt) =>
        ask(
          'traceAttempt',
          Trace,
          () => action.traceAttempt?.(attempt),
          () => 'may-be-running',
        )),
    check: (args, context) =>
      ask(
        'check',
        Complaints,
        () => action.check?.(args, context),
        (cause) => [['', `could not be checked. ${cause}`]],
      ),
  };
}
