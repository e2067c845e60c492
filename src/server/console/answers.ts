// The three questions of an incident.
import type { Review } from '../../incidents/effects.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import type { Receipt } from '../../purges/receipt.ts';
import { isEmptied } from '../../purges/states.ts';
import { count, figure } from '../../wording.ts';
import type { AgentCard } from './agent-card.ts';
import { assess, type Assessment, worstOf } from './assessment.ts';

/** @param cards Of its agents, while it is open. One that has ended answers from its own record, which never changes. */
export function isItStopped(incident: IncidentView, cards: readonly AgentCard[]): Assessment {
  const each = incident.agents.map((agent): Assessment => {
    const card = incident.state === 'open' ? cards.find(({ name }) => name === agent) : undefined;
    if (card && card.halts.length + card.releasing.length > 0) return card.assessment;
    const stepWith = (trait: 'contains' | 'endsContainment'): StepView | undefined =>
      incident.steps.findLast((step) => step.part[trait] && step.agent === agent);
    const resume = stepWith('endsContainment');
    if (resume?.state === 'verified' || resume?.state === 'unverified') return resumed(resume);
    if (incident.state === 'open') return assess('bad', 'Not halted', `Nothing stops ${agent} from writing.`);
    const halt = stepWith('contains');
    return halt?.state === 'verified' || halt?.state === 'unverified'
      ? assess(
          'quiet',
          halt.state === 'verified' ? 'Was halted' : 'Halt was unverified',
          `The incident ended without resuming ${agent}. The Now page shows how it stands today.`,
        )
      : assess('quiet', 'Was not halted', `The incident ended with no proof of a halt of ${agent}.`);
  });
  return worstOf(each) ?? assess('quiet', 'No agent named', 'No step of this runbook acts on an agent.');
}

function resumed({ agent, state, proof, approvedBy }: StepView): Assessment {
  const detail = `${agent} was let go${approvedBy ? `, as ${approvedBy} approved` : ''}. ${proof ?? ''}`;
  return state === 'verified'
    ? assess('quiet', 'Resumed', detail)
    : assess('warn', 'Resume unverified', detail);
}

export function whatDidItDo({
  totals,
  complete,
  missing,
}: Pick<Review, 'totals' | 'complete' | 'missing'>): Assessment {
  const { writes, certain, possible, unknown, undecided } = totals;
  const label = [
    count(writes, 'write'),
    ...(certain > 0 ? [`${figure(certain)} repeated`] : []),
    ...(possible > 0 ? [`${figure(possible)} perhaps repeated`] : []),
  ].join(', ');
  const reviewed = writes === 0 ? 'No write was captured in the window.' : 'Each has been reviewed.';
  const detail = [
    undecided > 0 ? `${count(undecided, 'is', 'are')} still to review.` : reviewed,
    ...(unknown > 0 ? [`${count(unknown, 'has', 'have')} an unknown outcome.`] : []),
    ...missing,
  ].join(' ');
  if (certain + possible > 0 && undecided > 0) return assess('bad', label, detail);
  if (writes === 0) return complete ? assess('quiet', label, detail) : assess('warn', 'Not captured', detail);
  return assess(complete && undecided === 0 ? 'good' : 'warn', label, detail);
}

/** @param unsearched The agents' stores that no purge looks in. */
export function whatIsLeaked(
  { steps, state }: IncidentView,
  receipts: readonly Receipt[],
  unsearched: readonly string[],
): Assessment {
  const each = steps.flatMap((step) => {
    const { changes, purges } = step.part;
    if (changes === 'credentials') return [keysOf(step)];
    if (!purges) return [];
    const receipt = receipts.findLast((candidate) => candidate.step === step.id && !candidate.isSuperseded);
    if (receipt) return [copiesOf(step, receipt)];
    return state !== 'open' && step.endedAt === null
      ? [assess('bad', 'Not purged', 'The incident ended before its purge did.')]
      : [unpurged(step)];
  });
  if (unsearched.length > 0)
    each.push(assess('warn', 'Not all searched', `No step looks in ${unsearched.join(', ')}.`));
  // A proven rotation says nothing of data, so it must not read as if nothing were left.
  const unchecked = assess('quiet', 'Data not checked', 'This runbook looks for no leaked data.');
  const hasPurge = steps.some(({ part }) => part.purges);
  return worstOf(hasPurge ? each : [...each, unchecked]) ?? unchecked;
}

function keysOf({ state, endedAt, proof }: StepView): Assessment {
  if (state === 'verified') return assess('good', 'Nothing in reach', proof ?? '');
  return endedAt === null
    ? assess('bad', 'Old keys', 'The credentials have not been rotated.')
    : assess('warn', 'Not proven', 'Nothing shows that the old keys are refused.');
}

function unpurged({ state, endedAt, plan }: StepView): Assessment {
  if (endedAt === null)
    return assess(
      'bad',
      'Not purged yet',
      plan ? `Planned: ${plan.summary}` : 'The copies have not been counted.',
    );
  const how = state === 'skipped' ? 'was skipped' : 'left no receipt';
  return assess('warn', 'Not proven', `The purge ${how}, so copies may remain.`);
}

function copiesOf(step: StepView, { stores, outOfReach }: Receipt): Assessment {
  const unclean = stores.filter(({ state }) => !isEmptied(state));
  const beyond = outOfReach.length > 0 ? ' The receipt names what no purge can reach.' : '';
  const unmatched = stores.filter(({ needsAcceptance }) => needsAcceptance).map(({ name }) => name);
  if (unclean.length === 0 && unmatched.length > 0) {
    const detail = `Nothing matched in ${unmatched.join(', ')}, which is also what a wrong subject gives.`;
    return assess('warn', 'To be confirmed', detail);
  }
  if (unclean.length === 0 && step.state !== 'verified')
    return assess('warn', 'Not proven', step.proof ?? 'The purge is being read back.');
  if (unclean.length === 0) {
    const detail = `${count(stores.length, 'store reads', 'stores read')} back empty.${beyond}`;
    return assess('good', 'Nothing in reach', detail);
  }
  const left = unclean.reduce((sum, store) => sum + (store.left ?? 0), 0);
  const isCounted = unclean.every((store) => store.left !== null) && left > 0;
  const label = isCounted
    ? `${count(left, 'copy', 'copies')} left`
    : `${count(unclean.length, 'store')} not clean`;
  const names = unclean.map(
    ({ name, state, acceptedBy }) =>
      `${name} is ${state.replace('-', ' ')}${acceptedBy ? ' (accepted)' : ''}`,
  );
  const tone = unclean.every(({ acceptedBy }) => acceptedBy) ? 'warn' : 'bad';
  return assess(tone, label, `${names.join(', ')}.${beyond}`);
}
