import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { IncidentView } from '../../incidents/views.ts';
import type { Room } from '../../server/console/room.ts';
import { count } from '../../wording.ts';
import { hasStatus } from '../api/client.ts';
import { type Reading, useLive, useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Effects } from '../effects/effects.tsx';
import { useAuditedPace } from '../effects/pace.ts';
import { Refused } from '../effects/refused.tsx';
import { clock, pagePath } from '../parts/format.ts';
import { Empty, Page } from '../parts/page.tsx';
import { Age, Loaded } from '../parts/reading.tsx';
import { INCIDENT_LOOKS, Status } from '../parts/status.tsx';
import { Moment, Ticking } from '../parts/text.tsx';
import { Actions } from './actions.tsx';
import { Alerts } from './alerts.tsx';
import { Answers } from './answers.tsx';
import { Next } from './next.tsx';
import { Receipts } from './receipts.tsx';
import { Steps } from './steps.tsx';
import { Timeline } from './timeline.tsx';

export function Incident({ id }: { id: string }): ReactNode {
  const room = useLive('GET incidents/:id/room', { params: { id } });
  if (hasStatus(room.error, 404)) {
    return (
      <Page title="Incident">
        <Empty title="There is no incident with that id">
          Look for it among <Link href="/incidents">all incidents</Link>.
        </Empty>
      </Page>
    );
  }
  return (
    <Loaded reading={room} what="the incident">
      {({ incident }) => <RoomPage incident={incident} room={room} />}
    </Loaded>
  );
}

function RoomPage({ incident, room }: { incident: IncidentView; room: Reading<Room> }): ReactNode {
  const { isDrill } = useSession();
  const { id, state } = incident;
  const review = useRead('GET incidents/:id/effects', { params: { id } }, useAuditedPace(incident));
  return (
    <Page
      title={incident.runbook}
      beside={
        <>
          {isDrill && <span className="drill-mark">DRILL</span>}
          <Status pill look={INCIDENT_LOOKS[state]} />
          <span className="id">{id}</span>
          <Age of={room} />
        </>
      }
      about={<Facts incident={incident} />}
      actions={<Actions incident={incident} />}
    >
      {state === 'open' && <Next incident={incident} />}
      <Answers room={room} review={review} />
      <div className="split room">
        <div className="column">
          <Steps incident={incident} />
          {incident.agents.length > 0 && (
            <>
              <Effects incident={incident} review={review} />
              <Refused incident={incident} />
            </>
          )}
          <Receipts incident={incident} />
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
