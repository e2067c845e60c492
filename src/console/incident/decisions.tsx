import type { ReactNode } from 'react';
import type { Verb } from '../../incidents/decisions.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import type { Body } from '../../server/api-client.ts';
import { api } from '../api/client.ts';
import { useWrite } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Ask, homeOf, type Question } from '../parts/ask.tsx';
import { Choices, Reason } from '../parts/form.tsx';
import { Problem, WhyNot } from '../parts/problem.tsx';
import { Sentence } from '../parts/text.tsx';
import { changedInputs, CorrectInputs, InputFields } from './actions.tsx';
import { SeeMatches } from './matches.tsx';
import { newNoteId } from './timeline.tsx';

/** Each decision that takes a dialog, in the order of its button. */
const DECISIONS: [verb: Verb, label: string, meaning: string][] = [
  ['approve', 'Approve', 'This plan runs at once.'],
  ['done', 'Mark done', 'You have done this yourself. Firebreak then looks for the proof.'],
  ['retry', 'Retry', 'The step runs again. If it may have taken effect already, check that first.'],
  ['reject', 'Reject', 'The step fails, and its owner can retry or skip it.'],
  ['skip', 'Skip', 'The steps that need this one go ahead without it.'],
  ['assign', 'Assign', 'The other team is told, and its clock starts.'],
];

const AWAITED = { approval: 'approve', work: 'done' } as const;

export function Decisions({ incident, step }: { incident: IncidentView; step: StepView }): ReactNode {
  const { mayNot, teams } = useSession();
  const decide = (verb: Verb, decision: Body<'POST incidents/:id/steps/:step/:verb'>): Promise<unknown> =>
    api('POST incidents/:id/steps/:step/:verb', {
      params: { id: incident.id, step: step.id, verb },
      body: decision,
    });
  const ack = useWrite(() => decide('ack', {}));
  const otherTeams = teams.filter(({ name }) => name !== step.owner);
  const emptyInputs = Object.keys(incident.inputs).filter((name) => !incident.inputs[name]);
  const offered = DECISIONS.filter(
    ([verb]) => step.takes.includes(verb) && (verb !== 'assign' || otherTeams.length > 0),
  );
  const whyNot = (verb: Verb): string | undefined => step.refusals.find((one) => one.verb === verb)?.reason;
  const isPurgeAhead = step.part.purges && incident.state === 'open' && step.endedAt === null;

  const questionFor = (verb: Verb, label: string, meaning: string): Question => ({
    title: `${label}: ${step.title}`,
    confirm: label,
    body: (
      <>
        {verb === 'approve' && step.plan && (
          <blockquote>
            <Sentence>{step.plan.summary}</Sentence>
          </blockquote>
        )}
        <p className="muted">{meaning}</p>
        {verb === 'done' && step.uncovered.length > 0 && (
          <blockquote>You accept that this is not covered: {step.uncovered.join(' ')}</blockquote>
        )}
        {verb === 'assign' && (
          <Choices
            legend="Team"
            name="team"
            options={otherTeams.map(({ name }) => [name, name])}
            whyNot={(team) => otherTeams.find(({ name }) => name === team)?.cannotAct}
          />
        )}
        {verb === 'retry' && <InputFields incident={incident} names={emptyInputs} />}
        <Reason required={verb !== 'assign'} />
      </>
    ),
    send: ({ reason, team, ...values }) =>
      decide(verb, {
        reason: reason || undefined,
        team,
        plan: step.plan?.digest,
        inputs: changedInputs(incident, values),
      }),
  });
  const noteId = newNoteId();
  const note: Question = {
    title: `Note: ${step.title}`,
    confirm: 'Add the note',
    body: <textarea name="text" aria-label="Note" rows={4} required />,
    send: ({ text = '' }) =>
      api('POST incidents/:id/notes', {
        params: { id: incident.id },
        body: { id: noteId, text, step: step.id },
      }),
  };

  const likeliest = step.state === 'failed' ? 'retry' : step.waitingFor && AWAITED[step.waitingFor];
  return (
    <>
      <div className="line">
        {step.part.reviewsEffects && step.waitingFor === 'work' && (
          <a className="button primary" href="#effects">
            Review the writes
          </a>
        )}
        {offered.map(([verb, label, meaning]) => (
          <Ask
            key={verb}
            question={questionFor(verb, label, meaning)}
            whyNot={whyNot(verb)}
            className={verb === likeliest && !step.uncovered.length ? 'primary' : undefined}
          >
            {label}
          </Ask>
        ))}
        {step.takes.includes('ack') && (
          <button
            disabled={Boolean(whyNot('ack'))}
            onClick={({ currentTarget }) => {
              homeOf(currentTarget)?.focus({ preventScroll: true });
              ack.send();
            }}
          >
            Acknowledge
          </button>
        )}
        {isPurgeAhead && (
          <>
            <SeeMatches incident={incident.id} step={step} />
            <CorrectInputs incident={incident} />
          </>
        )}
        <Ask question={note} whyNot={mayNot.act}>
          Note
        </Ask>
        <WhyNot reasons={[mayNot.act, ...step.refusals.map(({ reason }) => reason)]} />
      </div>
      <Problem error={ack.error} />
    </>
  );
}
