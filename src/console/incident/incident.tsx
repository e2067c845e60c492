import { keepPreviousData, useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { IncidentView } from '../../incidents/views.ts';
import { count } from '../../wording.ts';
import { api, hasStatus } from '../api/client.ts';
import { useLive, useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Reason } from '../parts/form.tsx';
import { clock, pagePath } from '../parts/format.ts';
import { Empty, Loaded, Page, Problem } from '../parts/page.tsx';
import { INCIDENT_LOOKS, Status } from '../parts/status.tsx';
import { Moment, Ticking } from '../parts/text.tsx';
import { Alerts } from './alerts.tsx';
import { Answers } from './answers.tsx';
import { download } from './download.ts';
import { Effects } from './effects.tsx';
import { Next } from './next.tsx';
import { Receipts } from './receipts.tsx';
import { Steps } from './steps.tsx';
import { Timeline } from './timeline.tsx';

const EFFECTS_EVERY_MS = 30_000;

export function Incident({ id }: { id: string }): ReactNode {
  const incident = useLive('GET incidents/:id', { params: { id } });
  if (hasStatus(incident.error, 404)) {
    return (
      <Page title="Incident">
        <Empty title="There is no incident with that id">
          Look for it among <Link href="/incidents">all incidents</Link>.
        </Empty>
      </Page>
    );
  }
  return (
    <Loaded query={incident} what="the incident">
      {(view) => <Room incident={view} />}
    </Loaded>
  );
}

function Room({ incident }: { incident: IncidentView }): ReactNode {
  const { mayAct, isDrill } = useSession();
  const { id, state, timeline } = incident;
  // Each read of the effects is audited, so they are read when the incident moves, and seldom otherwise.
  const review = useRead(
    'GET incidents/:id/effects',
    { params: { id } },
    {
      queryKey: ['effects', id, timeline.length],
      placeholderData: keepPreviousData,
      gcTime: 0,
      refetchInterval: state === 'open' && EFFECTS_EVERY_MS,
    },
  );
  const receipts = useLive('GET incidents/:id/receipts', { params: { id } });
  const report = useMutation({
    mutationFn: () => api('GET incidents/:id/report', { params: { id } }),
    onSuccess: ({ html }) => download(`${id}.html`, html),
  });
  return (
    <Page
      title={incident.runbook}
      beside={
        <>
          {isDrill && <span className="drill-mark">DRILL</span>}
          <Status pill look={INCIDENT_LOOKS[state]} />
          <span className="id">{id}</span>
        </>
      }
      about={<Facts incident={incident} />}
      actions={
        <>
          <button onClick={() => report.mutate()}>Report</button>
          {mayAct && state === 'open' && <Endings incident={incident} />}
        </>
      }
    >
      <Problem error={report.error} />
      {state === 'open' && <Next incident={incident} />}
      <Answers incident={incident} review={review} receipts={receipts} />
      <div className="split room">
        <div className="column">
          <Steps incident={incident} />
          {incident.agents.length > 0 && <Effects incident={incident} review={review} />}
          <Receipts incident={incident} receipts={receipts} />
        </div>
        <div className="column">
          <Alerts incident={incident} />
          <Timeline incident={incident} />
        </div>
      </div>
    </Page>
  );
}

function Facts({ incident }: { incident: IncidentView }): ReactNode {
  const { openedAt, endedAt, startedBy, alerts, inputs } = incident;
  return (
    <span className="facts">
      <span>
        Opened <Moment at={openedAt} /> by {startedBy}
      </span>
      <span>
        {endedAt === null ? (
          <>
            Open for <Ticking since={openedAt} />
          </>
        ) : (
          `Lasted ${clock(endedAt - openedAt)}`
        )}
      </span>
      {alerts > 0 && <span>{count(alerts, 'alert')}</span>}
      {incident.related.map((id) => (
        <span key={id}>
          Related: <Link href={pagePath`/incidents/${id}`}>{id}</Link>
        </span>
      ))}
      {Object.entries(inputs)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <span key={name}>
            {name} <span className="value">{value.replaceAll('\n', ', ')}</span>
          </span>
        ))}
    </span>
  );
}

function Endings({ incident: { id, halts, steps } }: { incident: IncidentView }): ReactNode {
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
        <p>
          It closes only if every step has ended, every write has a disposition and every copy is accounted
          for.
        </p>
        {stillHalted}
        <Reason required={false} />
      </>
    ),
    send: ({ reason }) =>
      api('POST incidents/:id/close', { params: { id }, body: { reason: reason || undefined } }),
  };
  return (
    <>
      <Ask question={cancel}>Cancel incident</Ask>
      <Ask
        question={close}
        className={steps.every(({ endedAt }) => endedAt !== null) ? 'primary' : undefined}
      >
        Close incident
      </Ask>
    </>
  );
}
