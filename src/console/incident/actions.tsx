import type { ReactNode } from 'react';
import type { IncidentView } from '../../incidents/views.ts';
import { api } from '../api/client.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Field, Reason } from '../parts/form.tsx';
import { WhyNot } from '../parts/problem.tsx';
import { Download } from './download.tsx';
import { Closing } from './next.tsx';

/** No other field of a dialog starts with this. */
const INPUT = 'input:';

/** What can be done with an incident as a whole. */
export function Actions({ incident }: { incident: IncidentView }): ReactNode {
  const { mayNot } = useSession();
  const { id, state } = incident;
  async function report(): Promise<Record<string, string>> {
    return { [`${id}.html`]: (await api('GET incidents/:id/report', { params: { id } })).html };
  }
  async function evidence(): Promise<Record<string, string>> {
    const { evidence: bundles } = await api('GET incidents/:id/evidence', { params: { id } });
    if (bundles.length === 0) throw new Error('No evidence has been preserved for this incident.');
    return Object.fromEntries(bundles.map(({ agent, bundle }) => [`${id}.${agent}.json`, bundle]));
  }
  return (
    <>
      <Download files={report}>Report</Download>
      <Download files={evidence} whyNot={mayNot.act}>
        Evidence
      </Download>
      {state === 'open' && (
        <>
          <CorrectInputs incident={incident} />
          <Endings incident={incident} />
        </>
      )}
      <WhyNot reasons={[mayNot.act]} />
    </>
  );
}

export function InputFields({ incident, names }: { incident: IncidentView; names: string[] }): ReactNode {
  return names.map((name) => (
    <Field
      key={name}
      name={INPUT + name}
      label={name}
      defaultValue={incident.inputs[name]}
      isList={incident.listInputs.includes(name)}
    />
  ));
}

/** The inputs that were changed in those fields. One that was not is left out, since someone else may have corrected it. */
export function changedInputs(
  { inputs }: IncidentView,
  values: Record<string, string>,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(inputs).flatMap(([name, before]) => {
      const value = values[INPUT + name];
      return value === undefined || value === before ? [] : [[name, value]];
    }),
  );
}

export function CorrectInputs({ incident }: { incident: IncidentView }): ReactNode {
  const { mayNot } = useSession();
  const names = Object.keys(incident.inputs);
  const correct: Question = {
    title: 'Correct the inputs',
    confirm: 'Correct',
    body: (
      <>
        <p className="muted">Each step that used a changed input is planned, and approved, anew.</p>
        <InputFields incident={incident} names={names} />
        <Reason />
      </>
    ),
    send: ({ reason = '', ...values }) =>
      api('POST incidents/:id/inputs', {
        params: { id: incident.id },
        body: { inputs: changedInputs(incident, values), reason },
      }),
  };
  return (
    names.length > 0 && (
      <Ask question={correct} whyNot={mayNot.act}>
        Correct inputs
      </Ask>
    )
  );
}

function Endings({ incident }: { incident: IncidentView }): ReactNode {
  const { id, halts } = incident;
  const { mayNot } = useSession();
  const stillHalted = halts.length > 0 && (
    <p>{halts.join(', ')} stays halted. Release the halt on the Now page.</p>
  );
  const cancel: Question = {
    title: 'Cancel this incident?',
    confirm: 'Cancel the incident',
    isDangerous: true,
    body: (
      <>
        <p>A command that is running is stopped, and no more steps will run. This cannot be undone.</p>
        {stillHalted}
        <Reason />
      </>
    ),
    send: ({ reason = '' }) => api('POST incidents/:id/cancel', { params: { id }, body: { reason } }),
  };
  const close: Question = {
    title: 'Close this incident?',
    confirm: 'Close the incident',
    body: (
      <>
        <Closing incident={incident} />
        <p className="muted">Every proof is read again first.</p>
        {stillHalted}
        <Reason required={false} />
      </>
    ),
    send: ({ reason }) =>
      api('POST incidents/:id/close', { params: { id }, body: { reason: reason || undefined } }),
  };
  return (
    <>
      <Ask question={cancel} whyNot={mayNot.act}>
        Cancel incident
      </Ask>
      <Ask question={close} whyNot={mayNot.act}>
        Close incident
      </Ask>
    </>
  );
}
