import { ConflictError, InputError } from '../../errors.ts';
import type { Verb } from '../../incidents/decisions.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import { inert } from '../../wording.ts';
import { findServer, withApi } from '../api.ts';
import { inputsOf } from '../flags.ts';
import { columns, type JsonFlag, print, tell } from '../output.ts';
import { describeIncident, stepRow } from './describe.ts';

interface Flags extends JsonFlag {
  reason?: string;
  plan?: string;
  to?: string;
  input?: string[];
}

/** The command for one decision on a step. The step may be left out where only one can be meant. */
export function decider(verb: Verb): (id: string, stepId: string | undefined, flags: Flags) => Promise<void> {
  return (id, stepId, flags) =>
    withApi(async (api) => {
      const inputs = inputsOf(flags.input);
      const before = await api('GET incidents/:id', { params: { id } });
      const chosen = stepId ?? onlyStep(before, verb).id;
      const { plan } = before.steps.find((step) => step.id === chosen) ?? {};
      const decision = { reason: flags.reason, plan: flags.plan ?? plan?.digest, team: flags.to, inputs };
      const view = await api('POST incidents/:id/steps/:step/:verb', {
        params: { id, step: chosen, verb },
        body: decision,
      });
      if (!findServer())
        tell('No server is running. The decision is stored, and is acted on when one starts.');
      print(flags, view, () => [
        ...(verb === 'approve' && plan ? [`Approved: ${inert(plan.summary)}`] : []),
        ...columns(view.steps.filter((step) => step.id === chosen).map(stepRow)),
      ]);
    });
}

export function ender(verb: 'close' | 'cancel'): (id: string, flags: Flags) => Promise<void> {
  return async (id, { reason, ...flags }) => {
    const view = await withApi((api) =>
      api(`POST incidents/:id/${verb}`, { params: { id }, body: { reason } }),
    );
    print(flags, view, () => describeIncident(view));
  };
}

export async function correct(
  id: string,
  { input, reason, ...flags }: Flags & { reason: string },
): Promise<void> {
  const correction = { inputs: inputsOf(input), reason };
  const view = await withApi((api) => api('POST incidents/:id/inputs', { params: { id }, body: correction }));
  print(flags, view, () => describeIncident(view));
}

export async function note(
  id: string,
  text: string,
  { step, ...flags }: JsonFlag & { step?: string },
): Promise<void> {
  const view = await withApi((api) =>
    api('POST incidents/:id/notes', { params: { id }, body: { text, step } }),
  );
  print(flags, view, () => `Noted on ${view.id}.`);
}

function onlyStep(view: IncidentView, verb: Verb): StepView {
  const [step, ...others] = view.steps.filter(
    ({ takes, askedAt }) => askedAt !== null && takes.includes(verb),
  );
  if (!step)
    throw new ConflictError(
      `No step of ${view.id} is waiting for that. \`firebreak incident show ${view.id}\` says what is.`,
    );
  if (others.length > 0)
    throw new InputError(`Name the step: ${[step, ...others].map(({ id }) => id).join(' or ')}.`);
  return step;
}
