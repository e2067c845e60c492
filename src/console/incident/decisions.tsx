import type { ReactNode } from 'react';
import type { Verb } from '../../incidents/decisions.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import type { Body } from '../../server/api-client.ts';
import { api } from '../api/client.ts';
import { useWrite } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, Field, Reason } from '../parts/form.tsx';
import { Problem } from '../parts/page.tsx';
import { Sentence } from '../parts/text.tsx';
import { NoteField } from './timeline.tsx';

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

/** No field of a decision starts with this. */
const INPUT = 'input:';

export function Decisions({ incident, step }: { incident: IncidentView; step: StepView }): ReactNode {
  const { mayAct, teams } = useSession();
  const decide = (verb: Verb, decision: Body<'POST incidents/:id/steps/:step/:verb'>): Promise<unknown> =>
    api('POST incidents/:id/steps/:step/:verb', {
      params: { id: incident.id, step: step.id, verb },
      body: decision,
    });
  const ack = useWrite(() => decide('ack', {}));
  const isReview = step.action === 'review-effects';
  const otherTeams = teams.filter((team) => team !== step.owner);
  const emptyInputs = Object.keys(incident.inputs).filter((name) => !incident.inputs[name]);
  const offered = DECISIONS.filter(
    ([verb]) =>
      step.mine.includes(verb) &&
      !(verb === 'done' && isReview) &&
      !(verb === 'assign' && otherTeams.length === 0),
  );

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
        {verb === 'assign' && (
          <Choices legend="Team" name="team" options={otherTeams.map((team) => [team, team])} />
        )}
        {verb === 'retry' &&
          emptyInputs.map((name) => (
            <Field key={name} name={INPUT + name} label={name} hint="This input is still empty." />
          ))}
        <Reason required={verb !== 'assign'} />
      </>
    ),
    send: ({ reason, team, ...rest }) => {
      const filled = Object.entries(rest).flatMap(([name, value]) =>
        value ? [[name.slice(INPUT.length), value] as const] : [],
      );
      return decide(verb, {
        reason: reason || undefined,
        team,
        plan: step.plan?.digest,
        inputs: Object.fromEntries(filled),
      });
    },
  });
  const note: Question = {
    title: `Note: ${step.title}`,
    confirm: 'Add the note',
    body: <NoteField />,
    send: ({ text = '' }) =>
      api('POST incidents/:id/notes', { params: { id: incident.id }, body: { text, step: step.id } }),
  };

  const likeliest = step.state === 'failed' ? 'retry' : step.waitingFor && AWAITED[step.waitingFor];
  return (
    <>
      <div className="line">
        {isReview && step.waitingFor === 'work' && (
          <a className="button primary" href="#effects">
            Review the writes
          </a>
        )}
        {offered.map(([verb, label, meaning]) => (
          <Ask
            key={verb}
            question={questionFor(verb, label, meaning)}
            className={verb === likeliest ? 'primary' : undefined}
          >
            {label}
          </Ask>
        ))}
        {step.mine.includes('ack') && (
          <button disabled={ack.isPending} onClick={() => ack.mutate()}>
            Acknowledge
          </button>
        )}
        {mayAct && <Ask question={note}>Note</Ask>}
        {step.takes.length > step.mine.length && (
          <span className="muted">This is for {step.owner} to decide.</span>
        )}
      </div>
      <Problem error={ack.error} />
    </>
  );
}
