import { Duration } from '../config/fields.ts';
import { type Parsed, valueOrThrow } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import type { ApplyContext, AttemptTrace, Plan, StepContext, Traits } from '../plugin/action.ts';
import { validate, validateNow } from '../plugin/schemas.ts';
import type { Observation } from '../proof.ts';
import type { AttemptRow } from '../store/tables.ts';
import { filledArgs, type Incident } from './incident.ts';
import { pluginStepProblems } from './runbook-check.ts';
import type { Step } from './runbook.ts';
import type { Services } from './services.ts';

/** A step's action, given the step's arguments and the incident as it stood. */
export interface StepAction {
  traits: Traits;
  timeoutMs: number;
  isRepeatable: boolean;
  verifiesOnWorker: boolean;
  plan(signal?: AbortSignal): Promise<Plan>;
  /** An InputError means that it failed. After any other error, nobody knows. */
  apply(
    target: unknown,
    attempt: Pick<ApplyContext, 'signal' | 'recordProcess' | 'keepOutput'>,
  ): Promise<void>;
  verify(target: unknown, signal?: AbortSignal): Promise<Observation>;
  /** False also if the question gets no answer: then neither does verify, which says so. */
  isOutdated(target: unknown): Promise<boolean>;
  /** Undefined if the action does not say. False if its effect has been undone on purpose. */
  mustLast(): Promise<boolean | undefined>;
  /** Undefined if the action cannot tell. */
  traceAttempt(attempt: AttemptRow): AttemptTrace | undefined;
}

/** It never rejects. If the action is missing or the arguments are wrong, plan, apply and verify throw the cause. */
export async function actionOf(
  { project, plugins }: Pick<Services, 'project' | 'plugins'>,
  incident: Incident,
  step: Step,
): Promise<StepAction> {
  const action = plugins.action(step.action);
  const check = plugins.isShippedAction(step.action) ? validateNow : validate;
  const filled = filledArgs(incident, step.with);
  const args: Parsed<unknown> = action.args
    ? await check(action.args, filled, ['with'])
    : { ok: true, value: filled };
  const timeoutMs = step.timeout?.ms ?? Duration.parse(action.timeout ?? '30s');
  const { id, startedBy, openedAt, windowStart, windowEnd } = incident;
  const context = (signal = new AbortController().signal): StepContext => ({
    args: valueOrThrow(args),
    incident: { id, startedBy, openedAt, windowStart, windowEnd },
    stepId: step.id,
    requestId: `${id}.${step.id}`,
    timeoutMs,
    signal,
    root: project.root,
    connect: (kind, name) => plugins.connect(kind, name),
  });
  const stored = async (target: unknown): Promise<unknown> =>
    action.target ? valueOrThrow(await check(action.target, target, ['target'])) : target;
  const { repeatable = false } = action;

  return {
    traits: action,
    timeoutMs,
    isRepeatable: args.ok && (typeof repeatable === 'boolean' ? repeatable : repeatable(args.value)),
    verifiesOnWorker: args.ok && (action.verifiesOnWorker?.(args.value) ?? false),
    async plan(signal) {
      // A missing action says best for itself why it is missing.
      const isKnown = plugins.actionNames.includes(step.action);
      const problems = isKnown ? await pluginStepProblems(incident.runbook, step, project, plugins) : [];
      if (problems.length > 0) throw new InputError(problems.map(({ message }) => message).join('\n'));
      return action.plan(context(signal));
    },
    apply: async (target, { signal, ...attempt }) =>
      action.apply({ ...context(signal), ...attempt }, await stored(target)),
    verify: async (target, signal) => action.verify(context(signal), await stored(target)),
    async isOutdated(target) {
      try {
        return (await action.isOutdated?.(context(), await stored(target))) ?? false;
      } catch {
        return false;
      }
    },
    mustLast: async () => (args.ok ? action.mustLast?.(context()) : undefined),
    traceAttempt: ({ pid, host, worker_pid }) => action.traceAttempt?.({ pid, host, workerPid: worker_pid }),
  };
}
