import { satisfies } from '../../incidents/incident.ts';
import { valuesIn } from '../../incidents/inputs.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import { ownCommand } from '../../pods/programs.ts';
import type { StepState } from '../../store/tables.ts';
import { UNIT_MS } from '../../time.ts';
import { formatDuration, inert, timestamp } from '../../wording.ts';
import { columns, mark, paint } from '../output.ts';
import { wrappedRows } from './fit.ts';

export function stepMark(state: StepState): string {
  switch (state) {
    case 'verified':
      return mark('pass');
    case 'failed':
      return mark('fail');
    case 'unknown':
    case 'unverified':
      return mark('inconclusive');
    case 'waiting':
      return paint('yellow', '!');
    case 'running':
      return paint('cyan', '›');
    case 'pending':
    case 'skipped':
      return paint('dim', state === 'pending' ? '·' : '-');
  }
}

export function stepRow({ id, owner, state, waitingFor, proof, proofAt }: StepView): string[] {
  return [
    stepMark(state),
    id,
    owner,
    waitingFor === 'approval' ? 'waiting for approval' : state,
    inert(proof ?? '') + ageOf(proofAt),
  ];
}

/** A reading of this minute needs no date. */
function ageOf(proofAt: number | null): string {
  const ageMs = Date.now() - (proofAt ?? Infinity);
  return ageMs > UNIT_MS.m ? ` (Read ${formatDuration(ageMs)} ago.)` : '';
}

export function describeIncident(view: IncidentView): string[] {
  const inputs = Object.entries(view.inputs).map(
    ([name, value]) => `${name}=${inert(valuesIn(value).join(','))}`,
  );
  return [
    `${paint('bold', view.id)}  ${view.runbook}  ${view.state}`,
    `Opened ${timestamp(view.openedAt)} by ${view.startedBy}.${inputs.length > 0 ? ` Inputs: ${inputs.join(' ')}` : ''}`,
    ...(view.related.length > 0 ? [`Related: ${view.related.join(', ')}`] : []),
    '',
    ...wrappedRows(view.steps.map(stepRow)),
    ...view.steps.flatMap((step) =>
      step.askedAt !== null && view.state === 'open' ? ['', ...describeAsk(view, step)] : [],
    ),
    ...(view.state === 'open' && view.steps.every(({ state }) => satisfies(state))
      ? ['', `Every step has ended. To close it: firebreak incident close ${view.id}`]
      : []),
    ...(view.state === 'open'
      ? []
      : view.halts.map(
          (agent) =>
            `\n${agent} is still halted. To release it: firebreak resume ${agent} --holder ${view.id}`,
        )),
  ];
}

/** What a step's owner needs in order to act. */
export function describeAsk(incident: IncidentView, step: StepView): string[] {
  const { id, owner, plan, guidance, ackedBy, escalatedTo, escalateAt } = step;
  const needsSecond =
    step.approval === 'second-person' && step.approvedBy === null && step.state === 'waiting';
  const clock = [
    ackedBy && `${ackedBy} is on it`,
    escalatedTo && `escalated to ${escalatedTo}`,
    escalateAt !== null && `escalates in ${formatDuration(Math.max(0, escalateAt - Date.now()))}`,
  ].filter(Boolean);
  return [
    paint('bold', `${id} needs ${owner}${clock.length > 0 ? ` (${clock.join(', ')})` : ''}`),
    ...(plan ? [`  Plan ${plan.digest}: ${inert(plan.summary)}`] : []),
    ...(guidance
      ?.trim()
      .split('\n')
      .map((line) => `  ${inert(line)}`) ?? []),
    ...(step.output?.split('\n').map((line) => `  | ${inert(line)}`) ?? []),
    ...(needsSecond
      ? [
          `  It needs a second person: a member of ${owner} with a token of their own, who is not ${incident.startedBy}.`,
        ]
      : []),
    `  Next: ${ownCommand()} incident ${nextCommand(incident.id, step)}`,
    ...(escalatedTo && escalatedTo !== owner
      ? [
          `  For ${escalatedTo} to decide, first: firebreak incident assign ${incident.id} ${id} --to ${escalatedTo}`,
        ]
      : []),
  ];
}

export function describeTimeline({ timeline }: IncidentView): string[] {
  const rows = timeline.map(({ at, actor, step, kind, detail, note }) => [
    timestamp(at),
    actor ?? '',
    step ?? '',
    kind,
    inert([detail, note && `"${note}"`].filter(Boolean).join(' ')),
  ]);
  return columns(rows, '  ');
}

function nextCommand(incidentId: string, { id, part, state, takes, plan }: StepView): string {
  if (part.reviewsEffects && state === 'waiting' && !takes.includes('approve'))
    return `effects ${incidentId}${takes.includes('done') ? `   (to go on without what is missing: done ${incidentId} ${id} --reason "…")` : ''}`;
  const [verb, ...others] = (['approve', 'retry', 'done', 'reject', 'skip'] as const).filter((one) =>
    takes.includes(one),
  );
  const bound = verb === 'approve' && plan ? ` --plan ${plan.digest}` : '';
  return `${verb} ${incidentId} ${id}${bound} --reason "…"${others.length > 0 ? `   (or ${others.join(', ')})` : ''}`;
}
