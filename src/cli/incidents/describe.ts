import { formatDuration } from '../../config/fields.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import type { StepState } from '../../store/tables.ts';
import { columns, inert, mark, paint, timestamp } from '../output.ts';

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

export function stepRow({ id, owner, state, waitingFor, proof }: StepView): string[] {
  return [
    stepMark(state),
    id,
    owner,
    waitingFor === 'approval' ? 'waiting for approval' : state,
    inert(proof ?? ''),
  ];
}

export function describeIncident(view: IncidentView): string[] {
  const inputs = Object.entries(view.inputs).map(([name, value]) => `${name}=${inert(value)}`);
  return [
    `${paint('bold', view.id)}  ${view.runbook}  ${view.state}`,
    `Opened ${timestamp(view.openedAt)} by ${view.startedBy}.${inputs.length > 0 ? ` Inputs: ${inputs.join(' ')}` : ''}`,
    '',
    ...columns(view.steps.map(stepRow), '  '),
    ...view.steps.flatMap((step) =>
      step.askedAt !== null && view.state === 'open' ? ['', ...describeAsk(view.id, step)] : [],
    ),
    ...(view.state === 'open'
      ? []
      : view.halts.map(
          (agent) =>
            `\n${agent} is still halted. To release it: firebreak resume ${agent} --holder ${view.id}`,
        )),
  ];
}

/** What a step's owner needs in order to act. */
export function describeAsk(incidentId: string, step: StepView): string[] {
  const { id, owner, plan, guidance, ackedBy, escalatedTo, escalateAt } = step;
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
    `  Next: firebreak incident ${nextCommand(incidentId, step)}`,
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

function nextCommand(incidentId: string, { id, action, state, takes, plan }: StepView): string {
  if (action === 'review-effects' && state === 'waiting' && !takes.includes('approve'))
    return `effects ${incidentId}`;
  const [verb, ...others] = (['approve', 'retry', 'done', 'reject', 'skip'] as const).filter((one) =>
    takes.includes(one),
  );
  const bound = verb === 'approve' && plan ? ` --plan ${plan.digest}` : '';
  return `${verb} ${incidentId} ${id}${bound} --reason "…"${others.length > 0 ? `   (or ${others.join(', ')})` : ''}`;
}
