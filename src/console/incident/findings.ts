import type { AgentStatus } from '../../halts/status.ts';
import type { Review } from '../../incidents/effects.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import { describeScope } from '../../policy/describe-scope.ts';
import type { Receipt } from '../../purges/receipt.ts';
import { isEmptied } from '../../purges/states.ts';
import { count } from '../../wording.ts';
import { firmestHalt, haltLook } from '../now/halts.ts';
import { bad, busy, good, type Look, quiet, warn } from '../parts/status.tsx';

/** One of the three answers. It is `good` only on proof: what was skipped or never looked at is not clean. */
export interface Finding {
  look: Look;
  detail: string;
}

const WORST_FIRST: Look['tone'][] = ['bad', 'warn', 'busy', 'quiet', 'good'];

function worstOf(findings: Finding[], otherwise: Finding): Finding {
  const sorted = findings.toSorted(
    (a, b) => WORST_FIRST.indexOf(a.look.tone) - WORST_FIRST.indexOf(b.look.tone),
  );
  return sorted[0]
    ? { look: sorted[0].look, detail: sorted.map(({ detail }) => detail).join(' ') }
    : otherwise;
}

export function isItStopped(incident: IncidentView, statuses: AgentStatus[]): Finding {
  const findings = incident.agents.map((name): Finding => {
    const status = statuses.find((agent) => agent.name === name);
    const halt = status && firmestHalt(status);
    if (halt) {
      const holder = halt.holder === incident.id ? '' : `, held by ${halt.holder}`;
      return {
        look: haltLook(halt),
        detail: `${name}: ${describeScope(halt.scope)}${holder}. ${halt.proof.detail}`,
      };
    }
    const resume = incident.steps.find(({ action, agent }) => action === 'resume-tools' && agent === name);
    if (resume?.state === 'verified' || resume?.state === 'unverified') {
      const approver = resume.approvedBy ? `, as ${resume.approvedBy} approved` : '';
      return { look: busy('Resumed', 'play'), detail: `${name} is back at work${approver}.` };
    }
    const look = incident.state === 'open' ? bad('Not halted') : quiet('Not halted', 'play');
    return { look, detail: `Nothing stops ${name} from writing.` };
  });
  return worstOf(findings, {
    look: quiet('No agent named'),
    detail: 'No step of this runbook acts on an agent.',
  });
}

export function whatDidItDo(incident: IncidentView, { totals, complete, missing }: Review): Finding {
  if (incident.agents.length === 0)
    return { look: quiet('No agent named'), detail: 'There are no writes to look for.' };
  const { writes, certain, possible, unknown, undecided } = totals;
  const repeated = certain + possible;
  const label =
    count(writes, 'write') + (repeated > 0 ? `, ${repeated.toLocaleString('en-US')} repeated` : '');
  const reviewed = writes === 0 ? 'No write was captured in the window.' : 'Each has been reviewed.';
  const detail = [
    undecided > 0 ? `${count(undecided, 'is', 'are')} still to review.` : reviewed,
    ...(unknown > 0 ? [`${count(unknown, 'has', 'have')} an unknown outcome.`] : []),
    ...missing,
  ].join(' ');
  if (repeated > 0 && undecided > 0) return { look: bad(label, 'repeat'), detail };
  if (writes === 0) return { look: complete ? quiet(label) : warn('Not captured', 'question'), detail };
  return { look: complete && undecided === 0 ? good(label) : warn(label), detail };
}

export function whatIsLeaked({ steps }: IncidentView, receipts: Receipt[]): Finding {
  const findings = steps.flatMap((step) => {
    if (step.action === 'rotate-credentials') return [keysOf(step)];
    if (step.action !== 'purge-data') return [];
    const receipt = receipts.findLast((candidate) => candidate.step === step.id && !candidate.isSuperseded);
    return [receipt ? copiesOf(step, receipt) : unpurged(step)];
  });
  // A proven rotation says nothing of data, so it must not read as if nothing were left.
  if (!steps.some(({ action }) => action === 'purge-data'))
    findings.push({ look: quiet('Data not checked'), detail: 'This runbook looks for no leaked data.' });
  return worstOf(findings, { look: quiet('Data not checked'), detail: '' });
}

function keysOf({ state, endedAt }: StepView): Finding {
  if (state === 'verified') return { look: good('Nothing in reach'), detail: 'The old keys are refused.' };
  return endedAt === null
    ? { look: bad('Old keys', 'warning'), detail: 'The credentials have not been rotated.' }
    : { look: warn('Not proven', 'tilde'), detail: 'Nothing shows that the old keys are refused.' };
}

function unpurged({ state, endedAt, plan }: StepView): Finding {
  if (endedAt === null)
    return {
      look: bad('Not purged yet', 'warning'),
      detail: plan ? `Planned: ${plan.summary}` : 'The copies have not been counted.',
    };
  const how = state === 'skipped' ? 'was skipped' : 'left no receipt';
  return { look: warn('Not proven', 'tilde'), detail: `The purge ${how}, so copies may remain.` };
}

function copiesOf(step: StepView, { stores, outOfReach }: Receipt): Finding {
  const unclean = stores.filter(({ state }) => !isEmptied(state));
  const beyond = outOfReach.length > 0 ? ' The receipt names what no purge can reach.' : '';
  const unmatched = stores.filter(({ needsAcceptance }) => needsAcceptance).map(({ name }) => name);
  if (unclean.length === 0 && unmatched.length > 0) {
    const detail = `Nothing matched in ${unmatched.join(', ')}, which is also what a wrong subject gives.`;
    return { look: warn('To be confirmed', 'question'), detail };
  }
  if (unclean.length === 0 && step.state !== 'verified')
    return { look: warn('Not proven', 'tilde'), detail: step.proof ?? 'The purge is being read back.' };
  if (unclean.length === 0)
    return {
      look: good('Nothing in reach'),
      detail: `${count(stores.length, 'store reads', 'stores read')} back empty.${beyond}`,
    };
  const left = unclean.reduce((sum, store) => sum + (store.left ?? 0), 0);
  const isCounted = unclean.every((store) => store.left !== null) && left > 0;
  const label = isCounted
    ? `${count(left, 'copy', 'copies')} left`
    : `${count(unclean.length, 'store')} not clean`;
  const names = unclean.map(
    ({ name, state, acceptedBy }) =>
      `${name} is ${state.replace('-', ' ')}${acceptedBy ? ' (accepted)' : ''}`,
  );
  return {
    look: unclean.every(({ acceptedBy }) => acceptedBy) ? warn(label) : bad(label, 'warning'),
    detail: `${names.join(', ')}.${beyond}`,
  };
}
